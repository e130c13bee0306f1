//! Bounds the work of validating against a schema. A few references can make that work exponential, or
//! endless.

use foldhash::HashMap;
use serde_json::Value;
use std::ptr;

/// The most subschemas that may apply to one part of a value.
const EVALUATION_LIMIT: u64 = 5_000;
/// The depths of values for which a bound is tried. A recursive schema may be affordable only for shallow
/// ones.
const DEPTHS: [usize; 4] = [48, 12, 6, 3];
/// The most subschemas that are followed one inside another, which protects the stack.
const NESTING_LIMIT: usize = 400;
/// The cost of what has no bound. Sums of it do not overflow.
const UNBOUNDED: u64 = u32::MAX as u64;

/// To any one part of a value of at most this depth, at most this many subschemas apply.
pub struct Bound {
    pub depth: usize,
    pub evaluations: u64,
}

/// `None` if the schema is too costly even for shallow values.
pub fn bound(schema: &Value) -> Option<Bound> {
    let mut estimator = Estimator { root: schema, known: HashMap::default(), nesting: 0 };
    DEPTHS
        .into_iter()
        .map(|depth| Bound { depth, evaluations: estimator.schema_cost(schema, depth) })
        .find(|bound| bound.evaluations <= EVALUATION_LIMIT)
}

struct Estimator<'a> {
    root: &'a Value,
    /// Costs, by the address of a subschema and the depth of the value.
    known: HashMap<(*const Value, usize), u64>,
    nesting: usize,
}

impl Estimator<'_> {
    fn schema_cost(&mut self, schema: &Value, depth: usize) -> u64 {
        let Some(keywords) = schema.as_object() else { return 1 };
        let key = (ptr::from_ref(schema), depth);
        if let Some(&cost) = self.known.get(&key) {
            return cost;
        }
        if self.nesting > NESTING_LIMIT {
            return UNBOUNDED;
        }
        // If it is met again before its cost is known, it refers to itself without going deeper into the
        // value.
        self.known.insert(key, UNBOUNDED);

        let mut cost = 1;
        self.nesting += 1;
        for (keyword, value) in keywords {
            cost += self.keyword_cost(schema, keyword, value, depth);
        }
        self.nesting -= 1;

        // These make the validator evaluate the other keywords again.
        if keywords.contains_key("unevaluatedProperties") || keywords.contains_key("unevaluatedItems") {
            cost *= 2;
        }
        let cost = cost.min(UNBOUNDED);
        self.known.insert(key, cost);
        cost
    }

    fn keyword_cost(&mut self, schema: &Value, keyword: &str, value: &Value, depth: usize) -> u64 {
        match keyword {
            "$ref" => self.reference_cost(value, depth),
            "$dynamicRef" | "$recursiveRef" => UNBOUNDED,
            "$id" => {
                // An inner `$id` changes what references mean, unless it is only an anchor.
                let is_anchor = value.as_str().is_some_and(|id| id.starts_with('#'));
                if is_anchor || ptr::eq(schema, self.root) { 0 } else { UNBOUNDED }
            }

            // These apply to the value itself.
            "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" => {
                self.sum(one_or_many(value), depth)
            }
            "dependentSchemas" | "dependencies" => self.sum(members(value), depth),

            // The rest apply to its children.
            _ if depth == 0 => 0,
            "properties" => self.max(members(value), depth - 1),
            "patternProperties" => self.sum(members(value), depth - 1),
            "items"
            | "prefixItems"
            | "additionalItems"
            | "additionalProperties"
            | "contains"
            | "propertyNames"
            | "unevaluatedItems"
            | "unevaluatedProperties" => self.max(one_or_many(value), depth - 1),
            _ => 0,
        }
    }

    /// Only a plain JSON pointer into the schema itself is followed.
    fn reference_cost(&mut self, reference: &Value, depth: usize) -> u64 {
        let Some(pointer) = reference.as_str().and_then(|reference| reference.strip_prefix('#')) else {
            return UNBOUNDED;
        };
        let is_plain_pointer = pointer.is_empty() || (pointer.starts_with('/') && !pointer.contains('%'));
        if !is_plain_pointer {
            return UNBOUNDED;
        }
        match self.root.pointer(pointer) {
            Some(target) => self.schema_cost(target, depth),
            None => 1,
        }
    }

    /// For subschemas that may all apply to the same part of a value.
    fn sum(&mut self, schemas: Vec<&Value>, depth: usize) -> u64 {
        schemas.into_iter().map(|schema| self.schema_cost(schema, depth)).sum()
    }

    /// For subschemas of which one at most applies to each part of a value.
    fn max(&mut self, schemas: Vec<&Value>, depth: usize) -> u64 {
        schemas.into_iter().map(|schema| self.schema_cost(schema, depth)).max().unwrap_or(0)
    }
}

fn one_or_many(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(elements) => elements.iter().collect(),
        _ => vec![value],
    }
}

fn members(value: &Value) -> Vec<&Value> {
    match value {
        Value::Object(members) => members.values().collect(),
        _ => Vec::new(),
    }
}
