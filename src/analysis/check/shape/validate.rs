//! Finds where a value does not fit a shape. No shape holds itself, so the depth of a value costs nothing.

use super::notation::{Field, Shape};
use super::problem::{self, Basis, Mismatch, Problem};
use crate::analysis::check::quote::json_excerpt;
use crate::json::{Json, Type};
use crate::protocol::Revision;
use crate::redact::PLACEHOLDER_START;
use crate::text;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use chrono::DateTime;
use std::borrow::Cow;

/// The SDKs apply the shapes of this revision to all earlier ones.
const SDK_REVISION: Revision = Revision::Nov2025;

/// No object in a shape has more fields. Every message is checked, so they are gathered without allocating.
const FIELD_LIMIT: usize = 16;

/// As lenient as JavaScript's `atob`, with which the TypeScript SDK checks.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

/// Each kind of problem once. `name` begins their paths, and may be empty.
pub fn problems(name: &'static str, value: Json<'_>, shape: &Shape, revision: Revision) -> Vec<Problem> {
    let mut path = Vec::with_capacity(8);
    path.push(Step::Field(name));
    let mut walk = Walk { revision, basis: Basis::Specification, path, problems: Vec::new() };
    walk.check(value, shape);
    walk.problems
}

enum Step<'a> {
    Field(&'static str),
    Key(Cow<'a, str>),
    Index(usize),
}

struct Walk<'a> {
    revision: Revision,
    basis: Basis,
    path: Vec<Step<'a>>,
    problems: Vec<Problem>,
}

impl<'a> Walk<'a> {
    fn check(&mut self, value: Json<'a>, shape: &Shape) {
        if !fits_top_level(value, shape) {
            self.report_wrong(value, problem::expectation(shape));
            return;
        }
        match shape {
            Shape::Array(shape) | Shape::ShortArray(_, shape) => {
                for (index, element) in value.elements().enumerate() {
                    self.check_at(Step::Index(index), element, shape);
                }
            }
            Shape::Map(shape) => {
                for (key, member) in value.members() {
                    self.check_at(Step::Key(key), member, shape);
                }
            }
            Shape::Object(fields) => self.check_fields(value, fields),
            Shape::Tagged(key, variants) => self.check_variant(value, key, variants),
            Shape::AnyOf(shapes) => self.check_alternatives(value, shapes),
            Shape::AllOf(shapes) => {
                for shape in *shapes {
                    self.check(value, shape);
                }
            }
            Shape::Since(first, _) if self.revision < *first && self.basis == Basis::Specification => {
                self.report(Mismatch::TooNew { value: json_excerpt(value), first: *first });
            }
            Shape::Since(_, shape) => self.check(value, shape),
            Shape::ForSdks(shape) => self.for_sdks(|walk| walk.check(value, shape)),
            _ => {}
        }
    }

    fn check_at(&mut self, step: Step<'a>, value: Json<'a>, shape: &Shape) {
        self.path.push(step);
        self.check(value, shape);
        self.path.pop();
    }

    fn for_sdks(&mut self, check: impl FnOnce(&mut Self)) {
        let outer = self.basis;
        self.basis = Basis::Sdks;
        check(self);
        self.basis = outer;
    }

    fn check_fields(&mut self, object: Json<'a>, fields: &[Field]) {
        if fields.is_empty() {
            return;
        }
        // One pass over the text, in which the last of two equal keys wins.
        let mut values = [None; FIELD_LIMIT];
        let values = &mut values[..fields.len()];
        for (key, member) in object.members() {
            for (field, value) in fields.iter().zip(&mut *values) {
                if field.key == key {
                    *value = Some(member);
                }
            }
        }
        for (field, &value) in fields.iter().zip(&*values) {
            let step = Step::Field(field.key);
            let is_in_revision = (field.first..=field.last).contains(&self.revision);
            let is_known_to_sdks = self.revision < field.first && field.first <= SDK_REVISION;
            match value {
                Some(value) if is_in_revision => self.check_at(step, value, &field.shape),
                Some(value) if is_known_to_sdks => {
                    self.for_sdks(|walk| walk.check_at(step, value, &field.shape))
                }
                None if is_in_revision && field.is_required => self.report_missing(field.key),
                _ => {}
            }
        }
    }

    fn check_variant(&mut self, object: Json<'a>, key: &'static str, variants: &[(&str, Shape)]) {
        // The tag mostly comes first, and `get` would read on through all the content.
        let Some((_, tag)) = object.members().find(|(name, _)| name == key) else {
            self.report_missing(key);
            return;
        };
        let word = tag.as_str().unwrap_or_default();
        if let Some((_, shape)) = variants.iter().find(|(name, _)| *name == word) {
            self.check(object, shape);
            return;
        }
        self.path.push(Step::Field(key));
        self.report_wrong(tag, problem::one_of(variants.iter().map(|(name, _)| *name)));
        self.path.pop();
    }

    /// If no alternative fits, this reports on the one that the sender most likely meant.
    fn check_alternatives(&mut self, value: Json<'a>, shapes: &[Shape]) {
        let earlier = std::mem::take(&mut self.problems);
        let mut attempts = Vec::new();
        for shape in shapes.iter().filter(|shape| fits_top_level(value, shape)) {
            self.check(value, shape);
            attempts.push(std::mem::take(&mut self.problems));
        }
        self.problems = earlier;
        let nearest = attempts.into_iter().min_by_key(|problems| distance(problems));
        for problem in nearest.unwrap_or_default() {
            self.add(problem);
        }
    }

    fn report_missing(&mut self, key: &'static str) {
        self.path.push(Step::Field(key));
        self.report(Mismatch::Missing);
        self.path.pop();
    }

    fn report_wrong(&mut self, value: Json<'_>, expected: String) {
        // Redaction puts a string in place of any value.
        if value.kind() != Type::String || !value.text().contains(PLACEHOLDER_START) {
            self.report(Mismatch::Wrong { value: json_excerpt(value), expected });
        }
    }

    fn report(&mut self, mismatch: Mismatch) {
        let mut path = String::new();
        let mut pattern = String::new();
        for step in &self.path {
            match step {
                Step::Field(key) => {
                    path += &format!(".{key}");
                    pattern += &format!(".{key}");
                }
                Step::Key(key) => path += &format!(".{}", text::excerpt(key, 60)),
                Step::Index(index) => path += &format!("[{index}]"),
            }
        }
        let path = path.trim_start_matches('.').to_owned();
        self.add(Problem { path, pattern, mismatch, basis: self.basis, repeats: 0 });
    }

    fn add(&mut self, problem: Problem) {
        let is_same = |known: &&mut Problem| known.pattern == problem.pattern && known.basis == problem.basis;
        match self.problems.iter_mut().find(is_same) {
            Some(known) if known.path == problem.path => {}
            Some(known) => known.repeats += 1 + problem.repeats,
            None => self.problems.push(problem),
        }
    }
}

/// How far a value is from a shape. A missing member says more about that than a wrong one.
fn distance(problems: &[Problem]) -> (usize, usize) {
    let missing = problems.iter().filter(|problem| matches!(problem.mismatch, Mismatch::Missing)).count();
    (missing, problems.len())
}

/// Whether a value has a shape, apart from its members and elements.
fn fits_top_level(value: Json<'_>, shape: &Shape) -> bool {
    let is_number = |test: fn(f64) -> bool| value.as_f64().is_some_and(test);
    let is_text = |test: &dyn Fn(&str) -> bool| value.as_str().is_some_and(|text| test(&text));
    match shape {
        Shape::Any | Shape::ForSdks(_) => true,
        Shape::Null => value.kind() == Type::Null,
        Shape::Boolean => value.kind() == Type::Boolean,
        Shape::Number => value.kind() == Type::Number,
        Shape::Integer => is_number(|number| number.fract() == 0.0),
        Shape::Count => is_number(|number| number.fract() == 0.0 && number >= 0.0),
        Shape::Fraction => is_number(|number| (0.0..=1.0).contains(&number)),
        Shape::Text => value.kind() == Type::String,
        Shape::Base64 => is_text(&is_base64),
        Shape::Timestamp => is_text(&|text| DateTime::parse_from_rfc3339(text).is_ok()),
        Shape::Uri => is_text(&has_scheme),
        Shape::StartsWith(prefix) => is_text(&|text| text.starts_with(prefix)),
        Shape::Word(words) => is_text(&|text| words.contains(&text)),
        Shape::Array(_) => value.kind() == Type::Array,
        Shape::ShortArray(limit, _) => value.kind() == Type::Array && value.elements().nth(*limit).is_none(),
        Shape::Object(_) | Shape::Map(_) | Shape::Tagged(..) => value.kind() == Type::Object,
        Shape::Empty => value.kind() == Type::Object && value.members().all(|(key, _)| key == "_meta"),
        Shape::AnyOf(shapes) => shapes.iter().any(|shape| fits_top_level(value, shape)),
        Shape::AllOf(shapes) => fits_top_level(value, &shapes[0]),
        Shape::Since(_, shape) => fits_top_level(value, shape),
    }
}

fn is_base64(text: &str) -> bool {
    let unbroken: String = text.split_ascii_whitespace().collect();
    BASE64.decode(unbroken).is_ok()
}

fn has_scheme(uri: &str) -> bool {
    let Some((scheme, _)) = uri.split_once(':') else { return false };
    scheme.starts_with(|first: char| first.is_ascii_alphabetic())
        && scheme.chars().all(|letter| letter.is_ascii_alphanumeric() || "+-.".contains(letter))
}
