//! Finds sibling modules that use each other in a cycle.

use crate::dependencies::Dependency;
use std::collections::{BTreeSet, VecDeque};

/// Describes the shortest cycle through each module that is in one.
pub fn check(dependencies: &[Dependency]) -> Vec<String> {
    let starts: BTreeSet<_> = dependencies.iter().map(|step| (&step.parent, &step.from)).collect();
    let mut reported = BTreeSet::new();
    let mut violations = Vec::new();
    for (parent, start) in starts {
        // A cycle of top-level modules already breaks their layers.
        if parent.is_empty() {
            continue;
        }
        let among_siblings: Vec<_> = dependencies.iter().filter(|step| step.parent == *parent).collect();
        let Some(cycle) = shortest_cycle(start, &among_siblings) else { continue };
        let members: BTreeSet<_> = cycle.iter().map(|step| &step.from).collect();
        if reported.insert((parent, members)) {
            violations.push(describe(&cycle));
        }
    }
    violations
}

/// Searches breadth first for a way from `start` back to it.
fn shortest_cycle<'a>(start: &'a str, dependencies: &[&'a Dependency]) -> Option<Vec<&'a Dependency>> {
    let mut visited = BTreeSet::new();
    let mut queue = VecDeque::from([(start, Vec::new())]);
    while let Some((module, route)) = queue.pop_front() {
        for &step in dependencies.iter().filter(|step| step.from == module) {
            let mut longer = route.clone();
            longer.push(step);
            if step.to == start {
                return Some(longer);
            }
            if visited.insert(&step.to) {
                queue.push_back((&step.to, longer));
            }
        }
    }
    None
}

fn describe(cycle: &[&Dependency]) -> String {
    let mut text = format!("cycle in `{}`: {}", cycle[0].parent.join("::"), cycle[0].from);
    for step in cycle {
        text += &format!(" -> {}", step.to);
    }
    for step in cycle {
        text += &format!("\n    {}: `{}` uses `{}`", step.location, step.from, step.to);
    }
    text
}
