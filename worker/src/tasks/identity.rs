//! What makes two models the same, so that one may use the other's records.

use serde_json::{Value, json};
use thinkcap_campaign::{ModelPin, hash_json};
use thinkcap_crds::{EngineKind, FullSampling, Model};
use thinkcap_store::records::Key;
use thinkcap_store::{Close, PinnedModel, changed};

use super::EngineNeeds;

/// The hash of all that shapes a trace, apart from its question and its sample number.
///
/// The first release hashed the first fields alone. Each later one counts only where it makes a
/// difference, so that its records are reused wherever they are known to be this model's.
pub(super) fn sampler(needs: &EngineNeeds, pin: &ModelPin) -> Key {
    let EngineNeeds { spec, model, text, format, .. } = *needs;
    let mut identity = json!({
        "version": 1, "weights": pin.weights, "tokenizer": pin.tokenizer,
        "style": model.thinking.style, "open": format.open,
        "ends": format.markers.ends().collect::<Vec<_>>(),
        "sampling": pin.sampling, "engine": model.engine, "seed": spec.seed,
    });
    let is_embedded = model.engine == EngineKind::Torch;
    let close = match &format.markers.close {
        Some(Close::Text { text, .. }) => Some(text),
        _ => None,
    };
    let later = [
        ("close", json!(close)),
        ("system", json!(model.system)),
        ("templateArgs", json!(Some(&model.template_args).filter(|args| !args.is_empty()))),
        ("escapes", json!(format.escapes.then_some(true))),
        ("thinkingSwitch", json!(text.needs_second_switch().then_some(true))),
        ("attentionFactor", json!(text.settings.attention_factor().filter(|_| is_embedded))),
        // The first release gave a sidecar's records the same key as those of any endpoint.
        (
            "served",
            json!((!is_embedded).then(|| pin.served.as_deref().unwrap_or("the pinned weights"))),
        ),
        ("revision", json!(pin.served.as_ref().and(model.revision.as_ref()))),
    ];
    for (field, value) in later.into_iter().filter(|(_, value)| *value != Value::Null) {
        identity[field] = value;
    }
    Key::of(&[hash_json(&identity).as_bytes()])
}

/// The sampling that the campaign began with. It fails if the manifest now sets another.
pub(super) fn sampling(model: &Model, pinned: &PinnedModel) -> anyhow::Result<FullSampling> {
    let began = pinned.pin.sampling.unwrap_or(model.sampling.or(FullSampling::USUAL));
    if model.sampling.or(began) == began {
        Ok(began)
    } else {
        Err(changed("the sampling of model", &model.name))
    }
}
