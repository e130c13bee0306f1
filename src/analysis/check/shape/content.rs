//! Content blocks, resources, and the members that many objects share.

use super::notation::Shape::{
    AllOf, AnyOf, Array, Base64, ForSdks, Fraction, Integer, Object, Since, Tagged, Text, Timestamp, Word,
};
use super::notation::{Field, OBJECT, Shape, TEXTS, optional, required};
use crate::protocol::Revision::{Jun2025, Mar2025, Nov2025};

pub const NAME: Field = required("name", Text);
pub const TITLE: Field = optional("title", Text).since(Jun2025);
pub const DESCRIPTION: Field = optional("description", Text);
pub const MIME_TYPE: Field = optional("mimeType", Text);
pub const URI: Field = required("uri", Text);
/// Of anything inside params or a result.
pub const META: Field = optional("_meta", OBJECT).since(Jun2025);
pub const ICONS: Field = optional("icons", Array(&ICON)).since(Nov2025);

pub const ROLE: Shape = Word(&["user", "assistant"]);

const ICON: Shape = Object(&[
    required("src", Text),
    MIME_TYPE,
    optional("sizes", TEXTS),
    optional("theme", Word(&["light", "dark"])),
]);

pub const ANNOTATIONS: Field = optional(
    "annotations",
    Object(&[
        optional("audience", Array(&ROLE)),
        optional("priority", Fraction),
        optional("lastModified", AllOf(&[Text, ForSdks(&Timestamp)])).since(Jun2025),
    ]),
);

pub const RESOURCE: Shape =
    Object(&[URI, NAME, TITLE, DESCRIPTION, MIME_TYPE, optional("size", Integer), ANNOTATIONS, ICONS, META]);

pub const RESOURCE_CONTENTS: Shape = AnyOf(&[
    Object(&[URI, required("text", Text), MIME_TYPE, META]),
    Object(&[URI, required("blob", Base64), MIME_TYPE, META]),
]);

pub const TEXT_BLOCK: Shape = Object(&[required("text", Text), ANNOTATIONS, META]);
pub const MEDIA_BLOCK: Shape =
    Object(&[required("data", Base64), required("mimeType", Text), ANNOTATIONS, META]);

pub const BLOCK: Shape = Tagged(
    "type",
    &[
        ("text", TEXT_BLOCK),
        ("image", MEDIA_BLOCK),
        ("audio", Since(Mar2025, &MEDIA_BLOCK)),
        ("resource", Object(&[required("resource", RESOURCE_CONTENTS), ANNOTATIONS, META])),
        ("resource_link", Since(Jun2025, &RESOURCE)),
    ],
);
