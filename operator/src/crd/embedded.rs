use std::{borrow::Cow, marker::PhantomData};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

/// A Kubernetes type inside the spec, whose schema is too large to repeat there. It is parsed late,
/// so that a mistake in it is reported in the status and does not make the ensemble unreadable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Embedded<T> {
    value: Value,
    #[serde(skip)]
    parsed: PhantomData<T>,
}

impl<T: DeserializeOwned> Embedded<T> {
    /// `path` is its place in the resource, for the error.
    pub fn parse(&self, path: &str) -> Result<T, String> {
        let mut unknown = None;
        let parsed = serde_ignored::deserialize(&self.value, |field| {
            // `?` stands for an `Option` on the way.
            unknown.get_or_insert_with(|| field.to_string().replace("?.", ""));
        });
        match unknown {
            Some(field) => Err(format!("{path}.{field} is not a known field")),
            None => parsed.map_err(|error| format!("{path}: {error}")),
        }
    }
}

impl<T> JsonSchema for Embedded<T> {
    fn schema_name() -> Cow<'static, str> {
        "Embedded".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
    }
}
