use serde_json::Value;

/// Tolerant reading of another program's JSON: what is missing or of another type is empty.
pub trait Loose {
    fn text(&self) -> &str;
    fn items(&self) -> &[Value];
    /// A number, quoted or not.
    fn count(&self) -> u64;

    /// The text, unless it is empty.
    fn given(&self) -> Option<String> {
        Some(self.text()).filter(|text| !text.is_empty()).map(str::to_owned)
    }

    /// The JSON inside a string.
    fn inner(&self) -> Value {
        serde_json::from_str(self.text()).unwrap_or_default()
    }
}

impl Loose for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn count(&self) -> u64 {
        self.as_u64().or_else(|| self.text().parse().ok()).unwrap_or_default()
    }
}

/// A null counts as missing, and what does not fit the type gives its default.
pub(crate) fn typed<T: serde::de::DeserializeOwned + Default>(value: &Value) -> T {
    fn without_nulls(value: &Value) -> Value {
        match value {
            Value::Object(fields) => fields
                .iter()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (name, without_nulls(value)))
                .collect(),
            Value::Array(items) => items.iter().map(without_nulls).collect(),
            other => other.clone(),
        }
    }
    serde_json::from_value(without_nulls(value)).unwrap_or_default()
}
