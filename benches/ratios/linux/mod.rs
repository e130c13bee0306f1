//! Runs the groups of benchmarks, or acts as one of the programs that they start.

mod analysis;
mod awkward;
mod captures;
mod doctor;
mod floors;
mod forward;
mod growth;
mod http;
mod measure;
mod proxy;
mod report;
mod scale;
mod shim;
mod size;
mod tui;

use measure::Bench;

type Group = fn(&Bench);

const GROUPS: [(&str, Group); 11] = [
    ("shim", shim::run),
    ("analysis", analysis::run),
    ("tui", tui::run),
    ("proxy", proxy::run),
    ("run", forward::run),
    ("size", size::run),
    ("sessions", scale::many_sessions),
    ("doctor", doctor::run),
    ("growth", growth::run),
    ("shapes", scale::shapes),
    ("tenfold", scale::tenfold),
];

pub fn main() {
    // Cargo adds `--bench`.
    let arguments: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let words: Vec<&str> = arguments.iter().map(String::as_str).collect();
    match words[..] {
        ["serve", "echo"] => shim::serve_echo(),
        ["serve", "calls", shape] => captures::serve(shape),
        ["serve", "lines", file] => growth::serve(file),
        ["floor", "shim", ref server @ ..] => floors::shim(server),
        ["floor", "proxy", port, server_port] => floors::proxy(port, server_port),
        ["floor", "parse", capture] => floors::parse(capture),
        ["floor", "decompress", capture] => floors::decompress(capture),
        _ => run_groups(&words),
    }
}

fn run_groups(wanted: &[&str]) {
    let bench = Bench::new();
    for (name, run) in GROUPS {
        if wanted.is_empty() || wanted.contains(&name) {
            println!("\n{name}");
            run(&bench);
        }
    }
}
