use super::*;
use crate::app::parse_query;
use crate::source::Spool;
use crate::testing::{self, HANDSHAKE};
use std::fs;
use std::io::Write;
use std::sync::atomic::AtomicBool;
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(30);

struct Fixture {
    library: Library,
    notices: mpsc::Receiver<()>,
    home: TempDir,
}

impl Fixture {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        let workspace = Workspace::new(Some(home.path().to_owned()), |_| {});
        let (sender, notices) = mpsc::channel();
        let notify = Arc::new(move || {
            let _ = sender.send(());
        });
        Self { library: Library::new(workspace, notify), notices, home }
    }

    fn update_until(&mut self, is_done: impl Fn(&Library) -> bool) {
        self.library.update();
        while !is_done(&self.library) {
            self.notices.recv_timeout(PATIENCE).unwrap();
            self.library.update();
        }
    }

    /// Puts a session in the state folder, and waits for the library to find it.
    fn save(&mut self, script: &str) -> SessionKey {
        let store = self.library.workspace.store().unwrap();
        store.create().unwrap();
        fs::write(store.capture_path("0123456789ab"), testing::capture(script)).unwrap();
        self.library.watch_state_folder().unwrap();
        self.update_until(|library| library.keys().count() == 1);
        self.library.keys().next().unwrap()
    }

    fn finish_loading(&mut self, key: SessionKey) -> Arc<Session> {
        self.library.load(key);
        self.update_until(|library| !library[key].is_loading());
        Arc::clone(self.library.session(key).unwrap())
    }
}

#[test]
fn a_file_keeps_the_name_that_it_was_opened_by() {
    let mut fixture = Fixture::new();
    let path = fixture.home.path().join("my bug.mcpcap");
    fs::write(&path, testing::capture(HANDSHAKE)).unwrap();
    let capture = fixture.library.workspace.find(&path.clone().into()).unwrap();
    let key = fixture.library.add_capture(capture);
    let name = fixture.finish_loading(key).command_name();
    assert_eq!(shell_words::split(&name).unwrap(), [path.to_str().unwrap()]);
}

#[test]
fn a_saved_session_is_named_with_the_given_home() {
    let mut fixture = Fixture::new();
    let key = fixture.save(HANDSHAKE);
    let name = fixture.finish_loading(key).command_name();
    let home = fixture.home.path().to_str().unwrap();
    assert_eq!(shell_words::split(&name).unwrap(), ["0123456789ab", "--home", home]);
}

#[test]
fn one_analysis_is_shared_until_the_session_grows() {
    let mut fixture = Fixture::new();
    let bytes = testing::capture(HANDSHAKE);
    let (first_half, second_half) = bytes.split_at(bytes.len() / 2);
    let mut spool = Spool::new().unwrap();
    spool.write_all(first_half).unwrap();
    let key = fixture.library.add_capture(Capture::of_file(spool.capture()));
    fixture.update_until(|library| library[key].is_live());

    let held = fixture.library.analysis(key).unwrap();
    assert!(Arc::ptr_eq(&held, &fixture.library.analysis(key).unwrap()));

    spool.write_all(second_half).unwrap();
    fixture.update_until(|library| library.analysis(key).is_none());
    assert!(fixture.library[key].is_live(), "the update should wait for the reader");

    fixture.library.is_paused = true;
    assert!(fixture.library.analysis(key).is_some(), "a paused session should stay readable");
    fixture.library.is_paused = false;

    drop(held);
    fixture.update_until(|library| !library[key].is_live());
    assert_eq!(fixture.library.session(key).unwrap().frame_count(), 3);
}

#[test]
fn a_search_leaves_a_saved_session_unloaded() {
    let mut fixture = Fixture::new();
    let key = fixture.save(HANDSHAKE);
    let has_match = |query: &str| {
        let session = fixture.library.searchable(key).unwrap();
        session.has_match(&parse_query(query).unwrap(), &AtomicBool::new(false)).unwrap()
    };
    assert!(has_match("method:initialize"));
    assert!(!has_match("status:err"));
    assert!(fixture.library[key].loaded().is_none());
}

#[test]
fn deleting_removes_the_file_and_the_key() {
    let mut fixture = Fixture::new();
    let key = fixture.save(HANDSHAKE);
    fixture.library.delete(key).unwrap();
    assert_eq!(fixture.library.keys().count(), 0);
    assert!(fixture.library.workspace.store().unwrap().entries().unwrap().is_empty());
}
