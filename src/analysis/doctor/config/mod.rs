//! Mistakes in clients' configs. Files are looked at, and nothing is started.
//!
//! To add a check of an entry, write a function in the file of its topic, and list it in [`of_entry`].

mod command;
mod file;
mod mistake;
mod paths;
mod program;
mod remote;
mod subject;
mod values;

pub use file::{of_file, unparsed};
pub use mistake::{Harm, Mistake};
pub use subject::Subject;

pub fn of_entry(subject: &Subject<'_>) -> Vec<Mistake> {
    let mut mistakes = Vec::new();
    mistakes.extend(command::obstacle(subject));
    mistakes.extend(command::unquoted_variables(subject));
    mistakes.extend(remote::wrong_transport(subject));
    mistakes.extend(values::placeholders(subject));
    mistakes.extend(values::variables(subject));
    mistakes.extend(paths::tildes(subject));
    mistakes.extend(command::lost_shim(subject));
    mistakes.extend(command::joined_arguments(subject));
    mistakes.extend(paths::directory(subject));
    mistakes.extend(program::missing(subject));
    mistakes.extend(paths::script(subject));
    mistakes.extend(paths::relative_argument(subject));
    mistakes.extend(command::container(subject));
    mistakes.extend(command::npx_prompt(subject));
    mistakes
}
