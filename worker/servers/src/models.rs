//! The list of served models, which vLLM and SGLang give in the same form.

use anyhow::{Result, bail};
use serde::Deserialize;
use thinkcap_error::Permanent;

use crate::http::Http;

#[derive(Debug, Deserialize)]
pub struct Served {
    pub id: String,
    /// Where its weights came from.
    root: Option<String>,
    pub max_model_len: Option<usize>,
}

#[derive(Deserialize)]
struct List {
    data: Vec<Served>,
}

/// The served model that `source` means, with its context length.
pub async fn find(http: &Http, source: &str) -> Result<(String, usize)> {
    let Served { id, max_model_len, .. } = pick(http.get::<List>("v1/models").await?.data, source)?;
    match max_model_len {
        Some(context) => Ok((id, context)),
        None => bail!(Permanent(format!(
            "/v1/models gives no context length for {id}: check `engine` and `endpoint`"
        ))),
    }
}

/// The name and the weights of the model with this id, or that there is no such model any more.
pub async fn describe(http: &Http, id: &str) -> Option<String> {
    let list: List = serde_json::from_str(&http.optional("v1/models").await?).ok()?;
    Some(match list.data.iter().find(|model| model.id == id) {
        Some(model) if model.weights() != id => format!("{id} ({})", model.weights()),
        Some(_) => id.to_owned(),
        None => format!("no {id}"),
    })
}

fn pick(mut served: Vec<Served>, source: &str) -> Result<Served> {
    let named =
        |name: &str| name.trim_end_matches('/').eq_ignore_ascii_case(source.trim_end_matches('/'));
    if let Some(found) = served.iter().position(|model| named(&model.id) || named(model.weights()))
    {
        return Ok(served.swap_remove(found));
    }
    // A folder has another path on the server, and an alias says nothing. But two hub ids that differ
    // are two models, and those of one family would pass the check of the tokenizer.
    let one_model = served.iter().all(|model| model.weights() == served[0].weights());
    match served.first() {
        Some(only) if one_model && !(is_hub_id(source) && is_hub_id(only.weights())) => {
            Ok(served.swap_remove(0))
        }
        _ => {
            let names: Vec<&str> = served.iter().map(|model| model.id.as_str()).collect();
            bail!(Permanent(format!(
                "the server offers {names:?}, not {source}: correct `source`, or start it with `--served-model-name {source}`"
            )))
        }
    }
}

impl Served {
    fn weights(&self) -> &str {
        self.root.as_deref().unwrap_or(&self.id)
    }
}

fn is_hub_id(name: &str) -> bool {
    !name.starts_with(['/', '.']) && name.matches('/').count() == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    fn picked(served: &[(&str, &str)], source: &str) -> Option<String> {
        let served = served.iter().map(|&(id, root)| Served {
            id: id.into(),
            root: Some(root.into()),
            max_model_len: None,
        });
        pick(served.collect(), source).ok().map(|model| model.id)
    }

    #[test]
    fn a_model_is_found_by_its_name_or_its_weights() {
        let served = [("small", "Qwen/Qwen3-8B"), ("Qwen/Qwen3-14B", "/models/14b")];
        assert_eq!(picked(&served, "Qwen/Qwen3-8B").unwrap(), "small");
        assert_eq!(picked(&served, "Qwen/Qwen3-14B").unwrap(), "Qwen/Qwen3-14B");
        assert_eq!(picked(&served, "Qwen/Qwen3-32B"), None);
    }

    #[test]
    fn the_only_model_is_taken_unless_it_is_another_hub_model() {
        assert_eq!(picked(&[("m", "/cache/qwen")], "Qwen/Qwen3-8B").unwrap(), "m");
        assert_eq!(picked(&[("m", "Qwen/Qwen3-8B")], "/home/me/qwen").unwrap(), "m");
        assert_eq!(picked(&[("m", "Qwen/Qwen3-14B")], "Qwen/Qwen3-8B"), None);
        assert_eq!(picked(&[], "Qwen/Qwen3-8B"), None);
    }
}
