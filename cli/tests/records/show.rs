//! `thinkcap show` on records, which have items and no texts.

use crate::{Desk, fields};

#[test]
fn each_filter_finds_its_items_and_their_samples() {
    let desk = Desk::new();
    desk.write(
        "a.csv",
        "model,benchmark,item,sample,budget,thinking_tokens,hit_cap,correct,answered,finished\n\
         m,b,up,0,8,8,1,0,1,1\nm,b,up,0,16,9,0,1,1,1\n\
         m,b,down,0,8,5,0,1,1,1\nm,b,down,0,16,5,0,1,1,1\nm,b,down,1,8,8,1,1,1,1\nm,b,down,1,16,16,1,0,1,0\n\
         m,b,\"\u{1b}[2Jmute\",0,8,8,1,0,0,1\n",
    );
    let listed =
        |args: &[&str]| desk.json(&[&["show", "a.csv"], args].concat())["pairs"][0]["items"].take();
    let mute = r"\u001b[2Jmute,[0]";
    let expected: [(&str, &[&str]); 6] = [
        ("turned-right", &["up,[0]"]),
        ("turned-wrong", &["down,[1]"]),
        ("wrong", &["down,[1]", mute]),
        ("capped", &["down,[1]", mute]),
        ("cut-off", &["down,[1]"]),
        ("no-answer", &[mute]),
    ];
    for (only, items) in expected {
        assert_eq!(fields(&listed(&["--only", only]), "item,samples"), items, "{only}");
    }
    assert_eq!(
        fields(&listed(&["--budget", "16"]), "item,cells/0/right,cells/0/responses"),
        ["up,1,1", "down,1,2"]
    );
    assert!(
        desk.ok(&["show", "a.csv", "--limit", "1"]).out.contains("3 items, of which the first 1")
    );
    assert!(!desk.ok(&["show", "a.csv"]).out.contains('\u{1b}'));
    assert!(desk.refusal(&["show", "a.csv", "--item", "up"]).contains("no transcripts"));
    assert!(desk.refusal(&["show", "a.csv", "--model", "x"]).contains("--model"));
}
