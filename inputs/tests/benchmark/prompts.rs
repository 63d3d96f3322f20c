//! What `prompt`, `system`, `examples` and a file's own chat make of an item.

use serde_json::json;

use super::{assert_refused, items, load};

const ROW: &str = "context,question,answer\nSee {question}.,Why {context}?,4\n";

fn asked(text: &str, prompt: &str) -> String {
    load(text, json!({"prompt": prompt})).unwrap().1[0].ask(0, 0).prompt
}

#[test]
fn a_prompt_names_any_column_and_what_is_filled_in_stays_text() {
    assert_eq!(asked(ROW, "{Context}{question}"), "See {question}.Why {context}?");
    assert_eq!(asked(r#"{"a": {"b": "x"}, "c": "y", "label": 1}"#, "{a.b} and {c}?"), "x and y?");
    assert_eq!(
        asked("stem,A,B,answer\nq,x,All of the above,A", "{stem}"),
        "q\n\nA) x\nB) All of the above"
    );
}

#[test]
fn other_braces_and_the_golds_column_stay_as_typed() {
    let text = r#" \boxed{context} \frac{a}{context} {x} {"a": 1} {your answer} {answer}"#;
    assert_eq!(asked(ROW, &format!("{{question}}{text}")), format!("Why {{context}}?{text}"));
    assert_eq!(asked(ROW, "{{context}} {question}"), "{context} Why {context}?");
    assert_refused(ROW, json!({"prompt": "{contxt} {question}"}), &["{contxt}", "\"context\""]);
}

#[test]
fn the_system_message_and_the_examples_come_before_a_files_own_turns() {
    let turns = |turns: &[[&str; 2]]| {
        turns
            .iter()
            .map(|[role, content]| json!({"role": role, "content": content}))
            .collect::<Vec<_>>()
    };
    let chat = [
        ["system", "Be kind."],
        ["user", "Hi"],
        ["assistant", "Hello"],
        ["user", "Sum?"],
        ["assistant", "4"],
    ];
    let row = json!({"messages": turns(&chat), "answer": 4}).to_string();
    let examples = json!([{"question": "One?", "answer": "1"}]);
    let spec = json!({"prompt": "Q: {question}", "system": "In French.", "examples": examples});
    let asked = load(&row, spec).unwrap().1[0].ask(0, 0);
    let earlier = [
        ["system", "In French.\n\nBe kind."],
        ["user", "Q: One?"],
        ["assistant", "1"],
        chat[1],
        chat[2],
    ];
    assert_eq!((json!(asked.earlier), &*asked.prompt), (json!(turns(&earlier)), "Q: Sum?"));

    // Records are keyed by these texts.
    let row = json!({"messages": turns(&chat[1..]), "answer": 4}).to_string();
    let whole =
        load(row, json!({"prompt": "{question}"})).unwrap().1[0].ask(0, 0).whole().into_owned();
    assert_eq!(whole, r#"[["user","Hi"],["assistant","Hello"],["user","Sum?"]]"#);
    let one_turn =
        items(json!({"messages": turns(&chat[..2]), "answer": 4}).to_string())[0].ask(0, 0);
    assert!(one_turn.whole().starts_with("Be kind.\n\nHi\n\nPlease"));
}
