use serde_json::{Value, json};
use thinkcap_crds::{Thinking, ThinkingStyle};

use super::rig::mini;
use thinkcap_sampling::{ModelText, ThinkingFormat};

/// The miniature model's tokenizer, with other settings beside it.
fn model(settings: Value, thinking: &Thinking) -> anyhow::Result<ModelText> {
    let folder = tempfile::tempdir()?;
    let mut tokenizer: Value = serde_json::from_slice(&ModelText::tokenizer_file(&mini())?)?;
    tokenizer["truncation"] =
        json!({"max_length": 4, "strategy": "LongestFirst", "stride": 0, "direction": "Right"});
    std::fs::write(folder.path().join("tokenizer.json"), tokenizer.to_string())?;
    std::fs::write(folder.path().join("generation_config.json"), r#"{"eos_token_id": [3, 1]}"#)?;
    std::fs::write(folder.path().join("tokenizer_config.json"), settings.to_string())?;
    ModelText::load(folder.path(), thinking)
}

fn prompt(template: &str) -> String {
    let settings = json!({"chat_template": template, "bos_token": {"content": "<s>"}});
    let text = model(settings, &Thinking::default()).unwrap();
    ThinkingFormat::find(&Thinking::default(), &text)
        .unwrap()
        .prompt_text(&text, "Why {{ 1 }}?")
        .unwrap()
}

fn refusal(thinking: Thinking) -> String {
    format!(
        "{:#}",
        ThinkingFormat::find(&thinking, &ModelText::load(&mini(), &thinking).unwrap())
            .err()
            .unwrap()
    )
}

#[test]
fn thinking_is_opened_once_whether_or_not_the_template_does_it() {
    let turn = "{{ bos_token }}{{ messages[0].content }}|";
    assert_eq!(prompt(turn), "<s>Why {{ 1 }}?|<think>\n");
    assert_eq!(prompt(&format!("{turn}{{{{ '<think>\\n' }}}}")), "<s>Why {{ 1 }}?|<think>\n");
}

#[test]
fn templates_may_use_what_transformers_gives_them() {
    let template = "{% set ns = namespace(n=0) %}\n{% for m in messages[::-1] %}\n  \
        {% if m['content'].startswith('Why') and tools is none %}\n\
        {%- generation %}{{ m.content.split(' ')[0].lstrip('W') | tojson }}{% endgeneration %}\n\
        {% break %}{% endif %}\n{% endfor %}\n{{ strftime_now('%d %b %Y') }} {{ enable_thinking }}";
    assert_eq!(prompt(template).to_lowercase(), "\"hy\"26 jul 2024 true<think>\n");
}

#[test]
fn a_prompt_is_never_truncated_and_every_eos_ends_a_turn() {
    let named =
        json!([{"name": "tool_use", "template": "no"}, {"name": "default", "template": "123456"}]);
    let text =
        model(json!({"chat_template": named, "eos_token": "<|im_end|>"}), &Thinking::default());
    let text = text.unwrap();
    let format = ThinkingFormat::find(&Thinking::default(), &text).unwrap();
    assert_eq!(text.decode(&format.prompt(&text, "?").unwrap()).unwrap(), "123456<think>\n");
    assert_eq!(text.turn_ends, [1, 3, text.encode("<|im_end|>").unwrap()[0]]);
    assert_eq!(text.decode(&[1 << 20]).unwrap(), "");
}

#[test]
fn a_prompted_model_is_asked_for_its_answer_in_a_turn_of_its_own() {
    let thinking = Thinking { style: ThinkingStyle::Prompted, ..Thinking::default() };
    let text = ModelText::load(&mini(), &thinking).unwrap();
    let format = ThinkingFormat::find(&thinking, &text).unwrap();
    assert!(format.prompt_text(&text, "?").unwrap().ends_with("assistant\n"));
    assert_eq!(
        text.decode(&format.markers.forced).unwrap(),
        "<|im_end|>\n<|im_start|>user\nNow give only the final answer.<|im_end|>\n\
         <|im_start|>assistant\nThe final answer is \\boxed{"
    );
}

#[test]
fn markers_that_cannot_work_are_refused_with_the_remedy() {
    let close = Thinking { close: Some("</reason>".into()), ..Thinking::default() };
    assert!(refusal(close).contains("thinking.style to Prompted"));
    let forced = Thinking { forced_close: Some("Answer: ".into()), ..Thinking::default() };
    assert!(refusal(forced).contains("put \"</think>\" in it"));
    let bare = model(json!({}), &Thinking::default()).err().unwrap();
    assert!(bare.to_string().contains("no chat template"));
}
