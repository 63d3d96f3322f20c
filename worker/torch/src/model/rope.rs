//! Rotary position embeddings, with linear, Llama 3 and YaRN scaling.

use std::collections::BTreeMap;
use std::f64::consts::TAU;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

/// `rope_parameters`, or `rope_scaling` in older files.
#[derive(Default, Deserialize)]
pub struct RopeFields {
    rope_type: Option<String>,
    #[serde(rename = "type")]
    older_type: Option<String>,
    pub(super) rope_theta: Option<f64>,
    partial_rotary_factor: Option<f64>,
    factor: Option<f64>,
    original_max_position_embeddings: Option<f64>,
    low_freq_factor: Option<f64>,
    high_freq_factor: Option<f64>,
    attention_factor: Option<f64>,
    beta_fast: Option<f64>,
    beta_slow: Option<f64>,
    mscale: Option<f64>,
    mscale_all_dim: Option<f64>,
    truncate: Option<bool>,
    /// Multiplies YaRN's amplitude, as in its authors' code.
    attn_factor: Option<f64>,
    #[serde(flatten)]
    unknown: BTreeMap<String, serde_json::Value>,
}

/// Values `i` and `i + frequencies.len()` of a head turn by `position * frequencies[i]` radians.
#[derive(Clone, Debug)]
pub struct Rope {
    pub frequencies: Vec<f32>,
    /// Multiplies both sine and cosine.
    pub amplitude: f32,
    /// How many positions the model was made for, scaling included.
    pub positions: usize,
}

impl Rope {
    pub(super) fn new(
        fields: &RopeFields,
        theta: Option<f64>,
        head_width: usize,
        positions: usize,
    ) -> Result<Self> {
        ensure!(
            fields.partial_rotary_factor.is_none_or(|share| share == 1.0),
            "the torch engine turns whole heads, and partial_rotary_factor is not 1; set `engine: vllm` for this model"
        );
        // `finetuned` only says how a YaRN checkpoint was made.
        if let Some((name, _)) =
            fields.unknown.iter().find(|(name, value)| *name != "finetuned" && !value.is_null())
        {
            bail!(
                "the torch engine does not apply the rope setting {name:?}; set `engine: vllm` for this model"
            );
        }
        let theta = fields.rope_theta.or(theta).unwrap_or(10_000.0);
        let pairs = head_width / 2;
        let plain = |pair: usize| theta.powf(-(pair as f64) / pairs as f64);
        let original = fields.original_max_position_embeddings.unwrap_or(positions as f64);
        let needed = |value: Option<f64>, name: &str| {
            value.with_context(|| {
                format!("the rope scaling has no {name}; use the model's own file")
            })
        };
        // Every kind of scaling slows each pair's rotation by some share of `factor`.
        let scaled = |factor: f64, slowed: &dyn Fn(usize) -> f64| Self {
            frequencies: (0..pairs)
                .map(|pair| {
                    (plain(pair) * (1.0 + slowed(pair).clamp(0.0, 1.0) * (1.0 / factor - 1.0)))
                        as f32
                })
                .collect(),
            amplitude: 1.0,
            positions,
        };

        let rope = match fields
            .rope_type
            .as_deref()
            .or(fields.older_type.as_deref())
            .unwrap_or("default")
        {
            "default" => scaled(1.0, &|_| 0.0),
            "linear" => scaled(needed(fields.factor, "factor")?, &|_| 1.0),
            "llama3" => {
                let low = needed(fields.low_freq_factor, "low_freq_factor")?;
                let high = needed(fields.high_freq_factor, "high_freq_factor")?;
                scaled(needed(fields.factor, "factor")?, &|pair| {
                    (high - original * plain(pair) / TAU) / (high - low)
                })
            }
            "yarn" => {
                let factor = fields.factor.unwrap_or(positions as f64 / original);
                let pair_that_turns =
                    |times: f64| pairs as f64 * (original / (times * TAU)).ln() / theta.ln();
                let mut first = pair_that_turns(fields.beta_fast.unwrap_or(32.0)).max(0.0);
                let mut last =
                    pair_that_turns(fields.beta_slow.unwrap_or(1.0)).min(head_width as f64 - 1.0);
                if fields.truncate.unwrap_or(true) {
                    (first, last) = (first.floor(), last.ceil());
                }
                Self {
                    amplitude: (fields.yarn_amplitude(factor) * fields.attn_factor.unwrap_or(1.0))
                        as f32,
                    positions: positions.max((original * factor) as usize),
                    ..scaled(factor, &|pair| (pair as f64 - first) / (last - first).max(0.001))
                }
            }
            other => bail!(
                "the rope type is {other:?}, and the torch engine has default, linear, llama3 and yarn; \
                 set `engine: vllm` for this model"
            ),
        };
        ensure!(
            rope.frequencies
                .iter()
                .chain([&rope.amplitude])
                .all(|value| value.is_finite() && *value > 0.0),
            "rope_theta and the rope scaling's factors must be above zero; use the model's own file"
        );
        Ok(rope)
    }
}

impl RopeFields {
    fn yarn_amplitude(&self, factor: f64) -> f64 {
        let growth = |weight: f64| 1.0 + 0.1 * weight * factor.max(1.0).ln();
        match (self.attention_factor, self.mscale, self.mscale_all_dim) {
            (Some(given), ..) => given,
            (None, Some(above), Some(below)) if above != 0.0 && below != 0.0 => {
                growth(above) / growth(below)
            }
            _ => growth(1.0),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn rope(fields: serde_json::Value) -> Result<Rope> {
        Rope::new(&serde_json::from_value(fields)?, None, 8, 1024)
    }

    #[test]
    fn a_rope_setting_is_applied_or_refused_and_never_ignored() {
        let yarn = rope(json!({"rope_type": "yarn", "factor": 4.0, "attn_factor": 0.878_248_856}));
        assert!((yarn.unwrap().amplitude - 1.0).abs() < 1e-6);
        let sectioned = rope(json!({"rope_type": "default", "mrope_section": [1, 1, 2]}));
        assert!(sectioned.unwrap_err().to_string().contains("mrope_section"));
    }
}
