//! Whole campaigns with no `thinking` set, for each way in which models mark their thinking.

use std::path::Path;

use serde_json::Value;
use thinkcap_crds::{Purchase, ThinkingStyle};
use thinkcap_test_support::shared_data;

use super::rig::Rig;
use super::speaker::{Speaker, tokenizer_in, tokenizer_with};

const CHAT: [&str; 2] = ["<|im_start|>", "<|im_end|>"];
const THINK: [&str; 4] = ["<|im_start|>", "<|im_end|>", "<think>", "</think>"];
/// A chat of plain turns. `START` stands where a reply begins.
const TURNS: &str = "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}\
                     {% if add_generation_prompt %}<|im_start|>assistant\nSTART{% endif %}";

/// Every response has exactly its thinking and the right answer, forced or not.
fn assert_exact(family: &str, mut rig: Rig) {
    rig.spec.purchase = Purchase::All;
    let status = rig.run().unwrap_or_else(|error| panic!("{family}: {error:#}"));
    let is_exact =
        |cell: &thinkcap_crds::Cell| (cell.cap_fidelity, cell.accuracy) == (Some(1.0), Some(1.0));
    assert!(status.cells.iter().all(is_exact), "{family}: {:?}", status.conditions[2].message);
    assert!(status.findings.decisions[0].blind == Some(true), "{family}");
    let rows = rig.rows();
    for (length, budget, response, _) in &rows {
        let length = *length as u32;
        assert_eq!(
            (response.thinking_tokens, response.hit_cap),
            (length.min(*budget), length >= *budget),
            "{family}"
        );
    }
    let lengths = rows.iter().filter(|row| row.1 == 24).map(|row| u64::from(row.2.thinking_tokens));
    // Two traces are cut just after a `<`, and each is sampled one token on to see that it is no close.
    let lookahead = if family.starts_with("<z") { 2 } else { 0 };
    assert_eq!(
        status.usage.generated_thinking_tokens,
        lengths.sum::<u64>() + lookahead,
        "{family}"
    );
    thinkcap_store::verify(&rig.folder(), &rig.spec, Some(&status)).unwrap();
}

#[test]
fn a_template_that_shows_a_finished_turn_gives_its_format() {
    let template = "{% for m in messages %}<|im_start|>{{ m.role }}\n\
        {% if m.thinking %}<|to|>self:{{ m.thinking }}<|im_end|><|to|>user:{% endif %}{{ m.content }}<|stop|>{% endfor %}\
        {% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}";
    let speaker = Speaker::new("assistant\n<|to|>self:", "<|im_end|><|to|>user:", "<|stop|>");
    assert_exact(
        "shown",
        speaker.rig_with(
            16,
            template,
            &tokenizer_with(&["<|im_start|>", "<|im_end|>", "<|to|>", "<|stop|>"]),
        ),
    );
}

#[test]
fn a_template_that_writes_an_empty_block_when_switched_off_gives_its_format() {
    let template =
        TURNS.replace("START", "{% if not thinking %}<|aside>musing\n<aside|>{% endif %}");
    let speaker = Speaker::new("assistant\n<|aside>musing\n", "<aside|>", "<|im_end|>");
    assert_exact(
        "switched",
        speaker.rig_with(
            16,
            &template,
            &tokenizer_with(&["<|im_start|>", "<|im_end|>", "<|aside>", "<aside|>"]),
        ),
    );
}

#[test]
fn markers_that_only_the_tokenizer_has_are_found() {
    let speaker = Speaker::new("assistant\n[THINK]", "[/THINK]", "<|im_end|>");
    let tokenizer = tokenizer_with(&["<|im_start|>", "<|im_end|>", "[THINK]", "[/THINK]"]);
    assert_exact("tokens", speaker.rig_with(16, &TURNS.replace("START", ""), &tokenizer));
}

#[test]
fn the_cap_is_exact_wherever_it_falls_in_a_close_of_several_tokens_or_in_text_that_looks_like_one()
{
    for filler in ["z", "<z</z</thinz<"] {
        // The last token merges with a new line, or with the start of the answer.
        for closes in ["</think>\n", "</think>"] {
            let speaker =
                Speaker { filler, ..Speaker::new("assistant\n<think>\n", closes, "<|im_end|>") };
            assert_exact(
                filler,
                speaker.rig_with(26, &TURNS.replace("START", "<think>\n"), &tokenizer_with(&CHAT)),
            );
        }
    }
}

#[test]
fn a_close_may_merge_with_the_thinking_before_it_and_hold_any_characters() {
    let speaker = Speaker::new("assistant\n<think>\n", ".</think>\n", "<|im_end|>");
    let mut rig =
        speaker.rig_with(16, &TURNS.replace("START", "<think>\n"), &tokenizer_with(&CHAT));
    rig.spec.models[0].thinking.forced_close = Some(".</think>\nSo \\boxed{".into());
    assert_exact("merged", rig);
    let speaker = Speaker::new("assistant\n◁think▷", "◁/think▷", "<|im_end|>");
    assert_exact(
        "bytes",
        speaker.rig_with(16, &TURNS.replace("START", "◁think▷"), &tokenizer_with(&CHAT)),
    );
}

#[test]
fn a_custom_close_gets_its_own_opener() {
    for (close, opens) in [("</plan>", "assistant\n<plan>"), ("Done thinking:", "assistant\n")] {
        let mut rig = Speaker::new(opens, close, "<|im_end|>").rig_with(
            16,
            &TURNS.replace("START", ""),
            &tokenizer_with(&THINK),
        );
        rig.spec.models[0].thinking.close = Some(close.into());
        assert_exact(close, rig);
    }
}

/// Both replies of a Prompted campaign start after a block of thinking that is closed.
fn assert_never_open(family: &str, speaker: &Speaker, mut rig: Rig) {
    rig.spec.models[0].thinking.style = ThinkingStyle::Prompted;
    speaker.heard.lock().unwrap().clear();
    rig.run().unwrap_or_else(|error| panic!("{family}: {error:#}"));
    let tokenizer = tokenizer_in(&rig.dir.path().join("model"));
    let heard = speaker.heard.lock().unwrap();
    let texts = || heard.iter().map(|context| tokenizer.decode(context, false).unwrap());
    let question = texts().min_by_key(String::len).unwrap();
    let follow_up = texts()
        .find_map(|text| Some(text.strip_suffix(r"The final answer is \boxed{")?.to_owned()));
    for start in [question, follow_up.unwrap()] {
        assert!(start.trim_end().ends_with(speaker.closes.trim()), "{family}: {start}");
    }
}

#[test]
fn prompted_never_leaves_a_think_block_open() {
    let speaker = Speaker::usual();
    assert_never_open(
        "opened",
        &speaker,
        speaker.rig_with(1, &TURNS.replace("START", "<think>\n"), &tokenizer_with(&THINK)),
    );
}

fn template_of(folder: &Path) -> String {
    std::fs::read_to_string(folder.join("chat_template.jinja")).unwrap_or_else(|_| {
        let config: Value =
            serde_json::from_slice(&std::fs::read(folder.join("tokenizer_config.json")).unwrap())
                .unwrap();
        config["chat_template"].as_str().unwrap().to_owned()
    })
}

/// How a public family speaks, and the tokens that it adds. `None` for one that does not think.
fn public(family: &str) -> Option<(Speaker, Vec<&'static str>)> {
    let deepseek =
        ["<｜User｜>", "<｜Assistant｜>", "<｜end▁of▁sentence｜>", "<think>", "</think>"];
    let glm = ["<|user|>", "<|assistant|>", "<think>", "</think>"];
    let (opens, closes, ends, added): (_, _, _, &[_]) = match family {
        "Qwen2.5-Instruct" | "Qwen3-Instruct-2507" => return None,
        "DeepSeek-V3.1" => ("<｜Assistant｜><think>", "</think>", deepseek[2], &deepseek),
        _ if family.starts_with("DeepSeek") => {
            ("<｜Assistant｜><think>\n", "</think>\n\n", deepseek[2], &deepseek)
        }
        "GLM-4.7-Flash" => ("<|assistant|><think>", "</think>", glm[0], &glm),
        _ if family.starts_with("GLM") => ("<|assistant|>\n<think>", "</think>\n", glm[0], &glm),
        "Ministral-3-14B-Reasoning" => (
            "[/INST][THINK]",
            "[/THINK]",
            "</s>",
            &["[INST]", "[/INST]", "[THINK]", "[/THINK]", "</s>"],
        ),
        "Nemotron-Nano-9B-v2" => (
            "Assistant\n<think>\n",
            "</think>\n\n",
            "<SPECIAL_12>",
            &["<SPECIAL_11>", "<SPECIAL_12>"],
        ),
        "Seed-OSS-36B" => (
            "assistant\n<seed:think>",
            "</seed:think>",
            "<seed:eos>",
            &["<seed:bos>", "<seed:eos>", "<seed:think>", "</seed:think>"],
        ),
        "gemma-4" => (
            "model\n<|channel>thought\n",
            "<channel|>",
            "<turn|>",
            &["<|turn>", "<turn|>", "<|think|>", "<|channel>", "<channel|>"],
        ),
        "gpt-oss-20b" => (
            "<|start|>assistant<|channel|>analysis<|message|>",
            "<|end|><|start|>assistant<|channel|>final<|message|>",
            "<|return|>",
            &[],
        ),
        "Nemotron-3-Nano" | "SmolLM3-3B" => ("assistant\n<think>\n", "</think>\n", CHAT[1], &THINK),
        _ => ("assistant\n<think>\n", "</think>\n\n", CHAT[1], &THINK),
    };
    Some((Speaker::new(opens, closes, ends), added.to_vec()))
}

#[test]
fn each_public_family_is_measured_exactly_from_its_own_files() {
    let Some(models) = shared_data("models") else { return };
    let mut measured = 0;
    for folder in models.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let family = folder.file_name().unwrap().to_str().unwrap();
        let Some((speaker, added)) = public(family) else { continue };
        let real =
            std::fs::File::open(folder.join("tokenizer.json.gz")).map(flate2::read::GzDecoder::new);
        let tokenizer = match real {
            Ok(file) => serde_json::from_str(&std::io::read_to_string(file).unwrap()).unwrap(),
            Err(_) => tokenizer_with(&added),
        };
        assert_exact(family, speaker.rig_with(16, &template_of(&folder), &tokenizer));
        assert_never_open(family, &speaker, speaker.rig_with(1, &template_of(&folder), &tokenizer));
        measured += 1;
    }
    assert!(measured >= 20, "{measured}");
}
