//! Prints each figure beside its target.

use super::measure::Comparison;
use std::time::Duration;

pub fn ratio(work: &str, comparison: Comparison, baseline_name: &str, target: f64) {
    let Comparison { ours, baseline } = comparison;
    let ratio = comparison.ratio();
    let verdict = verdict(ratio, target);
    let times = format!("{ours:.1?} against {baseline:.1?} for {baseline_name}");
    println!("  {work:<46}{ratio:>8.2}×  target {target:<5} {verdict:<7}{times}");
}

/// For the work that was reported last.
pub fn against_floor(comparison: Comparison) {
    let Comparison { ours, baseline } = comparison;
    println!(
        "  {:<46}{:>8.2}×  {ours:.1?} against {baseline:.1?}",
        "  against its floor",
        comparison.ratio()
    );
}

pub fn amount(work: &str, value: f64, unit: &str, target: f64) {
    println!("  {work:<43}{value:>9.2} {unit:<3} target {target:<5} {}", verdict(value, target));
}

pub fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// Reports how much longer ours takes than the baseline, which may be less than nothing.
pub fn difference(work: &str, comparison: Comparison, target_milliseconds: f64) {
    let added = milliseconds(comparison.ours) - milliseconds(comparison.baseline);
    amount(work, added, "ms", target_milliseconds);
}

fn verdict(value: f64, target: f64) -> &'static str {
    if value <= target { "met" } else { "MISSED" }
}
