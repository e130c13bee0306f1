use super::*;
use crate::progress::Progress;
use crate::redact::Rules;
use crate::share;
use crate::testing::{self, HANDSHAKE};
use serde_json::{Value, json};
use std::time::Duration;

const TOOLS: &str = r#"
> {@"id":1,"method":"tools/list"}
< {@"id":1,"result":{"tools":[{"name":"look","annotations":{"readOnlyHint":true}}],"nextCursor":"2"}}
> {@"id":2,"method":"tools/list","params":{"cursor":"2"}}
< {@"id":2,"result":{"tools":[{"name":"write"}]}}
> {@"id":3,"method":"logging/setLevel","params":{"level":"debug"}}
< {@"id":3,"result":{}}
> {@"id":4,"method":"tools/call","params":{"name":"look","arguments":{"zip":"9","depth":1}}}
< {@"id":"s1","method":"roots/list"}
> {@"id":"s1","result":{"roots":[]}}
< {@"id":4,"result":{"content":[]}}
> {@"id":5,"method":"tools/call","params":{"name":"write","arguments":{"password":"Kp4Kp4Kp4Kp4"}}}
< {@"id":5,"result":{"content":[]}}
"#;
const LOOK_FRAME: u64 = 10;
const ROOTS_FRAME: u64 = 11;

fn session(script: &str) -> Session {
    testing::session(&format!("{HANDSHAKE}{script}"))
}

fn read_only() -> Exclusions {
    Exclusions { read_only: true, ..Exclusions::default() }
}

fn all_calls(session: &Session) -> Selection {
    Selection::Matching(session.calls().map(|(id, _)| id).collect())
}

fn plan_for_frame(session: &Session, number: u64) -> Result<Plan> {
    Plan::new(session, &Selection::of_frame(session, number)?, &Exclusions::default())
}

fn names(plan: &Plan) -> Vec<String> {
    plan.steps.iter().map(Step::name).collect()
}

fn last_arguments(plan: &Plan) -> Value {
    plan.steps.last().unwrap().params.json().to_value()["arguments"].clone()
}

fn arguments(texts: &[&str]) -> Vec<Argument> {
    texts.iter().map(|text| text.parse().unwrap()).collect()
}

#[test]
fn a_plan_sends_the_clients_calls_but_not_its_handshake_or_later_pages() {
    let session = session(TOOLS);
    let plan = Plan::new(&session, &all_calls(&session), &Exclusions::default()).unwrap();
    assert_eq!(names(&plan), ["tools/list", "logging/setLevel", "look", "write"]);
    assert_eq!(plan.opening.describe(), "with initialize on 2025-11-25");
}

#[test]
fn read_only_keeps_lists_and_marked_tools() {
    let session = session(TOOLS);
    let plan = Plan::new(&session, &all_calls(&session), &read_only()).unwrap();
    assert_eq!(names(&plan), ["tools/list", "look"]);
    assert_eq!(plan.uncompared()[0].to_string(), "2 calls: left out, as not marked read-only");

    let new_call =
        |tool: &str| Plan::new(&session, &Selection::Tool(tool.to_owned(), Vec::new()), &read_only());
    assert!(new_call("look").is_ok());
    assert!(new_call("write").is_err());
}

#[test]
fn a_skipped_tool_is_left_out_and_must_exist() {
    let session = session(TOOLS);
    let plan = |tool: &str| {
        let exclusions = Exclusions { skipped_tools: vec![tool.to_owned()], ..Exclusions::default() };
        Plan::new(&session, &all_calls(&session), &exclusions)
    };
    assert_eq!(names(&plan("write").unwrap()), ["tools/list", "logging/setLevel", "look"]);
    assert!(plan("wirte").is_err());
}

#[test]
fn earlier_setup_is_sent_first_and_not_compared() {
    let plan = plan_for_frame(&session(TOOLS), LOOK_FRAME).unwrap();
    assert_eq!(names(&plan), ["logging/setLevel", "look"]);
    assert!(!plan.steps[0].is_compared);
    assert!(plan.steps[1].is_compared);
}

#[test]
fn a_frame_with_a_batch_means_each_of_the_clients_calls_in_it() {
    let session = session(
        r#"
        > [{@"method":"changed"},{@"id":1,"method":"ping"},{@"id":2,"method":"tools/list"}]
        < [{@"id":"s1","method":"roots/list"},{@"id":2,"result":{"tools":[]}},{@"id":1,"result":{}}]
        "#,
    );
    for frame in [4, 5] {
        assert_eq!(names(&plan_for_frame(&session, frame).unwrap()), ["ping", "tools/list"]);
    }
}

#[test]
fn a_frame_that_cannot_be_replayed_is_explained() {
    let mut session = session(TOOLS);
    session.given_name = Some("t.mcpcap".to_owned());
    let error = |frame| plan_for_frame(&session, frame).err().unwrap().to_string();
    assert_eq!(error(1), "initialize cannot be sent on its own");
    assert_eq!(error(3), "frame 3 belongs to no call");
    assert!(error(ROOTS_FRAME).ends_with(&format!("`mcpsnoop replay t.mcpcap --frame {LOOK_FRAME}`")));
}

#[test]
fn only_calls_that_the_client_saw_through_are_compared() {
    let session = session(
        r#"
        > {@"id":1,"method":"tools/call","params":{"name":"cancelled"}}
        +49
        > {@"method":"notifications/cancelled","params":{"requestId":1}}
        > {@"id":2,"method":"tools/call","params":{"name":"asks"}}
        < {@"id":2,"result":{"resultType":"input_required","requestState":"s"}}
        > {@"id":3,"method":"tools/call","params":{"name":"task","task":{}}}
        < {@"id":3,"result":{"task":{"taskId":"t","status":"working"}}}
        > {@"id":4,"method":"tools/call","params":{"name":"hung"}}
        "#,
    );
    let plan = Plan::new(&session, &all_calls(&session), &Exclusions::default()).unwrap();
    let compared: Vec<_> = plan.steps.iter().map(|step| step.is_compared).collect();
    assert_eq!(compared, [false, false, false, true]);
    assert_eq!(plan.steps[0].cancel_after, Some(Duration::from_millis(50)));
}

#[test]
fn a_call_with_a_redacted_argument_is_withheld_until_that_is_given() {
    let rules = Rules { secrets: true, ..Rules::default() };
    let copy = share::redacted(&session(TOOLS), rules, &Progress::hidden()).unwrap();
    let session = Session::load(copy).unwrap();
    let plan = Plan::new(&session, &all_calls(&session), &Exclusions::default()).unwrap();

    let mut without = plan.clone();
    without.apply_arguments(&session, &[]).unwrap();
    assert_eq!(names(&without), ["tools/list", "logging/setLevel", "look"]);
    assert_eq!(without.withheld, ["write of frame 14 needs --arg for what was redacted: password"]);

    let exclusions = Exclusions { allows_redacted: true, ..Exclusions::default() };
    let mut allowed = Plan::new(&session, &all_calls(&session), &exclusions).unwrap();
    allowed.apply_arguments(&session, &[]).unwrap();
    assert_eq!(names(&allowed).last().unwrap(), "write");

    let mut with = plan;
    with.apply_arguments(&session, &arguments(&["password=new"])).unwrap();
    assert!(with.withheld.is_empty());
    assert!(with.steps.last().unwrap().edits(&session).unwrap().is_empty());
    assert_eq!(last_arguments(&with), json!({"password": "new"}));
}

#[test]
fn an_argument_keeps_its_type_and_may_be_new_only_in_a_single_call() {
    let session = session(TOOLS);
    let mut single = plan_for_frame(&session, LOOK_FRAME).unwrap();
    single.apply_arguments(&session, &arguments(&["zip=1.10", "depth=2", "at.port=true"])).unwrap();
    assert_eq!(last_arguments(&single), json!({"zip": "1.10", "depth": 2, "at": {"port": true}}));

    let mut several = Plan::new(&session, &all_calls(&session), &Exclusions::default()).unwrap();
    assert!(several.apply_arguments(&session, &arguments(&["at.port=true"])).is_err());
}
