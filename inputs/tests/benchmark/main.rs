//! From users' files to what a model is asked.

mod golds;
mod prompts;
mod public;

use std::path::Path;

use serde_json::{Value, json};
use thinkcap_crds::GraderKind;
use thinkcap_inputs::{Item, Places, open_benchmark};

type Loaded = anyhow::Result<(GraderKind, Vec<Item>)>;

#[tokio::main(flavor = "current_thread")]
async fn load_file(file: &Path, mut spec: Value) -> Loaded {
    (spec["name"], spec["source"]) = (json!("b"), json!(file));
    let open =
        open_benchmark(&serde_json::from_value(spec)?, None, &Places::local("/".as_ref())).await?;
    Ok((open.grader, open.items()?.collect::<Result<_, _>>()?))
}

fn load(bytes: impl AsRef<[u8]>, spec: Value) -> Loaded {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    load_file(file.path(), spec)
}

#[track_caller]
fn items(bytes: impl AsRef<[u8]>) -> Vec<Item> {
    load(bytes, json!({})).unwrap().1
}

#[track_caller]
fn assert_refused(text: &str, spec: Value, parts: &[&str]) {
    let error = load(text, spec).expect_err(parts[0]);
    let message = format!("{error:#}");
    assert!(thinkcap_error::is_permanent(&error), "{message}");
    assert!(parts.iter().all(|part| message.contains(part)), "{parts:?} not in: {message}");
}

/// The text of the option that the gold points to.
fn right_option(item: &Item, sample: u32) -> String {
    let asked = item.ask(0, sample);
    let label = format!("{}) ", asked.gold);
    asked.prompt.lines().find_map(|line| line.strip_prefix(&label)).unwrap().to_owned()
}

#[test]
fn the_same_content_gives_the_same_items_in_every_format() {
    let plain = items("id,question,answer\n7,One and one?,2\n8,\"Two\nand two?\",4\n");
    assert_eq!(items(include_bytes!("../data/sums.parquet")), plain);
    let worked = json!([
        {"unique_id": "7", "problem": " One and one?\n", "answer": "1 + 1 = 2\n#### 2"},
        {"unique_id": 8.0, "problem": "Two\r\nand two?", "answer": "It is $\\boxed{4}$."},
    ]);
    assert_eq!(items(worked.to_string()), plain);
}

#[test]
fn several_boxes_are_one_answer() {
    let gold = |solution| items(format!("question,solution\nq,{solution}"))[0].ask(0, 0).gold;
    assert_eq!(gold(r"The roots are $\boxed{1}$ and $\boxed{2}$."), "1, 2");
    assert_eq!(gold(r"It is $\boxed{0.5}$ or $\boxed{\frac12}$."), r"\frac12");
}

#[test]
fn an_items_stored_form_and_its_shuffle_never_change() {
    let spec = json!({"prompt": "Q: {question}\n{choices}\nA:"});
    let (_, items) = load("question,A,B,C,D,answer\n{choices}?,w,x,y,z,C\n", spec).unwrap();
    let stored = r#"{"id":"0","prompt":"Q: {choices}?\n","gold":"C","options":4,"shuffled":["w","x","y","z"],"after":"\nA:"}"#;
    assert_eq!(serde_json::to_string(&items[0]).unwrap(), stored);
    let asked = serde_json::from_str::<Item>(stored).unwrap().ask(5, 1);
    assert_eq!((&*asked.prompt, &*asked.gold), ("Q: {choices}?\nA) y\nB) z\nC) x\nD) w\nA:", "A"));
}

#[test]
fn the_grader_is_the_narrowest_that_fits_whatever_the_limit() {
    let grader =
        |rows: &str| load(format!("question,answer\n{rows}"), json!({"limit": 1})).unwrap().0;
    assert_eq!(grader("a,025\nb,-3\n"), GraderKind::Integer);
    assert_eq!(grader("a,25\nb,\\frac{1}{2}\n"), GraderKind::Math);
    assert_eq!(grader("Simplify N/1,N\n"), GraderKind::Math);
    assert_eq!(grader("Pick (A) x (B) y (C) z,B\n"), GraderKind::Choice);
    assert_eq!(items("question,answer\nPick (A) x (B) y (C) z,B\n")[0].options(), Some(3));
}

#[test]
fn every_layout_of_multiple_choice_points_to_the_right_option() {
    let rows = |options: Value, answers: [Value; 2]| {
        let rows =
            answers.map(|answer| json!({"question": format!("{answer}?"), "choices": options, "answer": answer}));
        json!(rows).to_string()
    };
    let list = json!(["red", "[1, 2] ", "blue"]);
    for text in [
        rows(list.clone(), [json!(0), json!(1)]),
        rows(list.clone(), [json!("A"), json!("(b)")]),
        rows(list.clone(), [json!("red"), json!("[1, 2]")]),
        rows(json!(["blue", "red", "[1, 2] "]), [json!(2), json!(3)]),
        rows(json!({"B": "[1, 2] ", "C": "blue", "A": "red"}), [json!("A"), json!("B")]),
        rows(json!({"text": list, "label": ["1", "2", "3"]}), [json!("1"), json!("2")]),
        "question,option_1,option_2,option_3,option_4,answer\nq,red,\"[1, 2] \",blue,,A\nr,red,\"[1, 2] \",blue,,B".into(),
        "Pre-Revision Question,Question,Correct Answer,Incorrect Answer 1,Incorrect Answer 2\nold,q,red,x,x\nold,r,\"[1, 2] \",x,y".into(),
    ] {
        let (grader, items) = load(&text, json!({})).expect(&text);
        assert_eq!((grader, items[0].options()), (GraderKind::Choice, Some(3)), "{text}");
        for sample in 0..8 {
            let right = [&items[0], &items[1]].map(|item| right_option(item, sample));
            assert_eq!(right, ["red", "[1, 2] "], "{text}");
        }
    }
}

#[test]
fn the_right_option_lands_on_every_letter_alike() {
    let items = items(format!("question,A,B,C,D,answer\n{}", "q,w,x,y,z,A\n".repeat(50)));
    let golds: String =
        items.iter().flat_map(|item| (0..16).map(|n| item.ask(0, n).gold)).collect();
    assert!(
        "ABCD".chars().all(|gold| (160..240).contains(&golds.matches(gold).count())),
        "{golds}"
    );
    assert!(items.iter().any(|item| item.ask(0, 0) != item.ask(1, 0)));
}

#[test]
fn options_that_speak_of_each_other_keep_their_order() {
    for last in ["None of the above", "Both A and B"] {
        let item = &items(format!("question,A,B,C,answer\nq,x,y,{last},C"))[0];
        assert!((0..8).all(|sample| item.ask(0, sample).gold == "C"));
        assert!(item.ask(0, 3).prompt.contains(&format!("A) x\nB) y\nC) {last}")));
    }
}

#[test]
fn an_answer_that_could_mean_two_options_is_not_guessed() {
    let text = "question,A,B,C,answer\nq,x,y,z,1\nr,x,y,z,2\n";
    assert_refused(text, json!({}), &["FromZero", "FromOne", "fields.answerForm"]);
    let (_, items) = load(text, json!({"fields": {"answerForm": "FromOne"}})).unwrap();
    assert_eq!(right_option(&items[0], 0), "x");
}

#[test]
fn a_bad_row_is_refused_with_its_line_and_remedy() {
    let none = || json!({});
    assert_refused(
        "id,question,answer\n1,a,1\n1,b,2\n",
        none(),
        &["line 3", "line 2", "fields.id"],
    );
    assert_refused("question,answer\na,1\nb,\n", none(), &["line 3", "\"answer\" is empty"]);
    assert_refused("question,answer\na,1\nb,x/2\n", json!({"preset": "gsm8k"}), &["line 3", "x/2"]);
    assert_refused("question,problem,answer\na,b,1\n", none(), &["line 2", "fields.question"]);
    assert_refused("frage,answer\na,1\n", none(), &["fields.question", "\"frage\""]);
    assert_refused(
        "question,A,B,answer\nq,x,y,A\nr,x,y,D\n",
        none(),
        &["line 3", "none of the options"],
    );
    assert_refused(
        "question,A,B,answer\nq,x,y,A\n",
        json!({"grader": "math"}),
        &["grader: choice"],
    );
    assert_refused(
        &format!("question,solution\na,{}\n", "so ".repeat(200)),
        none(),
        &["worked solution"],
    );
}

#[test]
fn an_answer_that_a_spreadsheet_may_have_changed_is_not_guessed() {
    for gold in ["12,5", "1.200", "1.234,5", "2-Jan", "#N/A", "NaN"] {
        assert_refused(&format!("question;answer\na;1\nb;{gold}\n"), json!({}), &["line 3", gold]);
    }
    assert_eq!(items("question;answer\na;\\pi\nb;1,2\n")[1].ask(0, 0).gold, "1,2");
}

#[test]
fn fields_limit_and_prompt_are_obeyed() {
    let text = r#"{"id": 1, "q": {"text": "{x}"}, "answer": 0, "a": ["3"]} {"id": 1, "q": {"text": "y"}, "a": 4} {"#;
    let fields = json!({"question": "q.text", "answer": "a", "id": ""});
    let (_, items) =
        load(text, json!({"fields": fields, "limit": 2, "prompt": "<{question}>"})).unwrap();
    let expected = [["0", "<{x}>", "3"], ["1", "<y>", "4"]];
    assert_eq!(
        items,
        expected.map(|[id, prompt, gold]| Item::new(id.into(), prompt.into(), gold.into()))
    );
}
