//! What a client does with the parts of a server on which clients differ.

use serde::Serialize;

/// Something legal in a tool's definition that not every client takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Oddity {
    Name,
    PropertyKey,
    RootCombinator,
    BareArray,
}

impl Oddity {
    pub const ALL: [Self; 4] = [Self::Name, Self::PropertyKey, Self::RootCombinator, Self::BareArray];

    pub fn describe(self) -> &'static str {
        match self {
            Self::Name => "a name with other characters than letters, digits, _ and -",
            Self::PropertyKey => "a property's key outside [a-zA-Z0-9_.-]{1,64}",
            Self::RootCombinator => "oneOf, anyOf or allOf at the root of the input schema",
            Self::BareArray => "an array without items",
        }
    }

    /// The models whose API refuses it.
    pub fn refused_by(self) -> &'static str {
        match self {
            Self::Name | Self::RootCombinator => "Anthropic's and OpenAI's models",
            Self::PropertyKey => "Anthropic's models",
            Self::BareArray => "OpenAI's models",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reaction {
    /// It mends it, or its model's API takes it.
    Takes,
    DropsTool,
    /// It is not known to mend it, so all depends on the model that the user chooses.
    PassesOn,
    Fails,
}

#[derive(Clone, Copy, Serialize)]
pub struct Reactions {
    pub name: Reaction,
    pub property_key: Reaction,
    pub root_combinator: Reaction,
    pub bare_array: Reaction,
}

impl Reactions {
    pub const TAKES: Self = Self::all(Reaction::Takes);
    pub const PASSES_ON: Self = Self::all(Reaction::PassesOn);

    const fn all(reaction: Reaction) -> Self {
        Self { name: reaction, property_key: reaction, root_combinator: reaction, bare_array: reaction }
    }

    pub fn to(&self, oddity: Oddity) -> Reaction {
        match oddity {
            Oddity::Name => self.name,
            Oddity::PropertyKey => self.property_key,
            Oddity::RootCombinator => self.root_combinator,
            Oddity::BareArray => self.bare_array,
        }
    }
}

/// The part of a result that reaches the model, if the result has both.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ResultPart {
    Text,
    Structured,
}

impl ResultPart {
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "the text",
            Self::Structured => "structuredContent",
        }
    }
}
