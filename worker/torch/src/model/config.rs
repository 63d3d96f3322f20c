//! `config.json`, reduced to what the decoder needs.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::rope::{Rope, RopeFields};

/// The most that any one dimension may be. Real models stay far below it.
const LARGEST_DIMENSION: usize = 1 << 24;
pub const LARGEST_HEAD: usize = 256;

/// The shape of a decoder. Qwen3, Qwen2 and Llama differ only in these values.
#[derive(Clone, Debug)]
pub struct Config {
    pub vocab: usize,
    pub width: usize,
    pub mlp_width: usize,
    pub layers: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_width: usize,
    pub context_length: usize,
    pub norm_epsilon: f32,
    pub rope: Rope,
    pub tied_head: bool,
    pub head_norms: bool,
    pub qkv_bias: bool,
    pub output_bias: bool,
    pub mlp_bias: bool,
}

#[derive(Deserialize)]
struct Fields {
    vocab_size: usize,
    hidden_size: usize,
    intermediate_size: usize,
    num_hidden_layers: usize,
    num_attention_heads: usize,
    num_key_value_heads: Option<usize>,
    head_dim: Option<usize>,
    max_position_embeddings: usize,
    rms_norm_eps: Option<f32>,
    hidden_act: Option<String>,
    rope_theta: Option<f64>,
    rope_scaling: Option<RopeFields>,
    rope_parameters: Option<RopeFields>,
    tie_word_embeddings: Option<bool>,
    attention_bias: Option<bool>,
    mlp_bias: Option<bool>,
    use_sliding_window: Option<bool>,
    sliding_window: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Qwen3,
    Qwen2,
    Llama,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        let text = std::fs::read_to_string(&path).with_context(|| {
            format!("cannot read {}; a model's folder holds it beside the weights", path.display())
        })?;
        Self::parse(text.trim_start_matches('\u{feff}'))
            .with_context(|| format!("in {}", path.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let json: Value =
            serde_json::from_str(text).context("this is not JSON; download the file again")?;
        let family = match json["model_type"].as_str() {
            Some("qwen3") => Family::Qwen3,
            Some("qwen2") => Family::Qwen2,
            Some("llama") => Family::Llama,
            _ => bail!(
                "model_type is {}, and the torch engine runs qwen3, qwen2 and llama; set `engine: vllm` for this model",
                json["model_type"]
            ),
        };
        ensure!(
            json["quantization_config"].is_null(),
            "the weights are quantised (quantization_config); use the unquantised checkpoint, or set `engine: vllm`"
        );
        let fields: Fields = serde_json::from_str(text)
            .context("a field is missing or wrong; use the model's own file")?;
        Self::from_fields(family, fields)
    }

    fn from_fields(family: Family, fields: Fields) -> Result<Self> {
        let activation = fields.hidden_act.as_deref().unwrap_or("silu");
        ensure!(
            matches!(activation, "silu" | "swish"),
            "hidden_act is {activation:?}, and the torch engine has only silu; set `engine: vllm` for this model"
        );
        let heads = fields.num_attention_heads;
        let kv_heads = fields.num_key_value_heads.unwrap_or(heads);
        let usual_head_width =
            if family == Family::Qwen3 { 128 } else { fields.hidden_size / heads.max(1) };
        let head_width = fields.head_dim.unwrap_or(usual_head_width);
        for (name, value, step, most) in [
            ("vocab_size", fields.vocab_size, 1, LARGEST_DIMENSION),
            ("hidden_size", fields.hidden_size, 2, LARGEST_DIMENSION),
            ("intermediate_size", fields.intermediate_size, 2, LARGEST_DIMENSION),
            ("num_hidden_layers", fields.num_hidden_layers, 1, LARGEST_DIMENSION),
            ("num_key_value_heads", kv_heads, 1, LARGEST_DIMENSION),
            ("num_attention_heads", heads, kv_heads, LARGEST_DIMENSION),
            ("head_dim", head_width, 2, LARGEST_HEAD),
            ("max_position_embeddings", fields.max_position_embeddings, 1, LARGEST_DIMENSION),
        ] {
            ensure!(
                (1..=most).contains(&value) && value.is_multiple_of(step),
                "{name} is {value}, and must be a multiple of {step} from {step} to {most}; use the model's own file"
            );
        }

        // People add `rope_scaling` to a file that has its theta in `rope_parameters`.
        let theta =
            fields.rope_parameters.as_ref().and_then(|rope| rope.rope_theta).or(fields.rope_theta);
        let scaling = fields.rope_scaling.or(fields.rope_parameters).unwrap_or_default();
        let rope = Rope::new(&scaling, theta, head_width, fields.max_position_embeddings)?;
        // Up to its window, sliding attention is full attention.
        let slides = family != Family::Llama && fields.use_sliding_window == Some(true);
        let window = fields.sliding_window.filter(|_| slides).unwrap_or(usize::MAX);
        let attention_bias = fields.attention_bias.unwrap_or(false);
        Ok(Self {
            vocab: fields.vocab_size,
            width: fields.hidden_size,
            mlp_width: fields.intermediate_size,
            layers: fields.num_hidden_layers,
            heads,
            kv_heads,
            head_width,
            context_length: rope.positions.min(window),
            norm_epsilon: fields.rms_norm_eps.unwrap_or(1e-6),
            rope,
            tied_head: fields.tie_word_embeddings.unwrap_or(false),
            head_norms: family == Family::Qwen3,
            qkv_bias: family == Family::Qwen2 || attention_bias,
            output_bias: family != Family::Qwen2 && attention_bias,
            mlp_bias: family == Family::Llama && fields.mlp_bias.unwrap_or(false),
        })
    }

    /// How many query heads share each key and value head.
    pub fn group(&self) -> usize {
        self.heads / self.kv_heads
    }

    /// The width of a token's queries, keys and values side by side.
    pub fn qkv_width(&self) -> usize {
        (self.heads + 2 * self.kv_heads) * self.head_width
    }

    /// The size of one token's keys and values, as a share of the weights that a step reads.
    pub fn cache_share(&self) -> f32 {
        let unread = if self.tied_head { 0 } else { self.vocab * self.width };
        (2 * self.layers * self.kv_heads * self.head_width) as f32
            / (self.parameters() - unread) as f32
    }

    /// The number of values in all matrices.
    pub fn parameters(&self) -> usize {
        let layer = self.qkv_width() + self.heads * self.head_width + 3 * self.mlp_width;
        (self.layers * layer + self.vocab * if self.tied_head { 1 } else { 2 }) * self.width
    }
}
