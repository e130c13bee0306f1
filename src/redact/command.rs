//! A command line without its credentials.

use super::{WITHHELD, names, text};

pub fn withhold(command: &[String]) -> Vec<String> {
    let mut kept = Vec::with_capacity(command.len());
    let mut previous = "";
    for argument in command {
        kept.push(withhold_argument(previous, argument));
        previous = argument;
    }
    kept
}

fn withhold_argument(previous: &str, argument: &str) -> String {
    if takes_secret(previous) && !argument.starts_with("--") {
        return WITHHELD.to_owned();
    }
    // One argument is one value, even with spaces in it, unless it is a shell's script.
    let is_script = previous == "-c";
    if let Some((name, value)) = argument.split_once('=')
        && is_secret_name(name)
        && !value.is_empty()
        && !is_script
    {
        return format!("{name}={WITHHELD}");
    }
    text::withhold(argument)
}

/// True for a flag such as `--token`, whose value is a credential.
pub(super) fn takes_secret(flag: &str) -> bool {
    flag.starts_with('-') && !flag.starts_with("--no-") && is_secret_name(flag)
}

fn is_secret_name(name: &str) -> bool {
    let is_name = name.chars().all(|character| character.is_alphanumeric() || "-_.".contains(character));
    is_name && (names::is_secret(name) || name == "--key")
}

#[cfg(test)]
mod tests {
    fn withheld(line: &str) -> String {
        let command = shell_words::split(line).unwrap();
        super::withhold(&command).join(" ")
    }

    #[test]
    fn credentials_go_and_the_rest_stays() {
        assert_eq!(
            withheld("docker run -e 'API_KEY=a b' -e GITHUB_TOKEN img --token x --secret=y --no-auth /data"),
            "docker run -e API_KEY=[redacted] -e GITHUB_TOKEN img \
             --token [redacted] --secret=[redacted] --no-auth /data"
        );
        assert_eq!(
            withheld("sh -c 'TOKEN=x serve --token-file f' --header 'X-Api-Key: k3y-k3y'"),
            "sh -c TOKEN=[redacted] serve --token-file f --header X-Api-Key: [redacted]"
        );
    }
}
