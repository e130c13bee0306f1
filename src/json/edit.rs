//! Builds and changes messages. Values that are not touched keep their text.

use super::{Json, JsonBuf, string};
use serde::Serialize;

impl JsonBuf {
    pub fn of(value: impl Serialize) -> Self {
        Self(serde_json::to_string(&value).expect("our values have only strings for keys").into())
    }

    pub fn object<'a>(members: impl IntoIterator<Item = (impl AsRef<str>, Json<'a>)>) -> Self {
        let members =
            members.into_iter().map(|(key, value)| format!("{}:{}", string::quote(key.as_ref()), value.0));
        Self(format!("{{{}}}", members.collect::<Vec<_>>().join(",")).into())
    }

    /// With `value` at `path`, and objects on the way to it where there were none.
    pub fn set(&self, path: &[&str], value: impl Serialize) -> Self {
        self.json().set(path, value)
    }
}

impl Json<'_> {
    pub fn set(self, path: &[&str], value: impl Serialize) -> JsonBuf {
        let Some((key, rest)) = path.split_first() else { return JsonBuf::of(value) };
        match self.get(key) {
            Some(old) => JsonBuf(self.with(old, &old.set(rest, value).0).into()),
            None => {
                let new = Json::NULL.set(rest, value);
                JsonBuf::object(self.members().chain([((*key).into(), new.json())]))
            }
        }
    }

    pub fn without(self, keys: &[&str]) -> JsonBuf {
        JsonBuf::object(self.members().filter(|(key, _)| !keys.contains(&&**key)))
    }
}
