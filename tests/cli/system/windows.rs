//! What the tests need of Windows.

use crate::support::{MCPSNOOP, peer};
use crate::terminal::{Attached, COLUMNS, ROWS};
use std::ffi::OsString;
use std::os::windows::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{env, iter, mem, ptr};
use windows_sys::Win32::Foundation::{CloseHandle, WAIT_OBJECT_0};
use windows_sys::Win32::System::Console::CTRL_BREAK_EVENT;
use windows_sys::Win32::System::LibraryLoader::{GetModuleHandleA, GetProcAddress};
use windows_sys::Win32::System::Threading as threading;
use windows_sys::core::s;

pub use std::os::windows::fs::symlink_file as symlink;

/// The bare environment that SDK clients give a server. Our own `cat` comes first on its `PATH`.
pub fn environment(home: &Path) -> Vec<(&'static str, OsString)> {
    let examples = Path::new(MCPSNOOP).with_file_name("examples");
    let path = env::var_os("PATH").unwrap();
    let mut variables = vec![
        ("USERPROFILE", home.into()),
        ("APPDATA", home.join("AppData").join("Roaming").into()),
        ("PATH", env::join_paths(iter::once(examples).chain(env::split_paths(&path))).unwrap()),
    ];
    for name in ["SYSTEMROOT", "TEMP"] {
        variables.extend(env::var_os(name).map(|value| (name, value)));
    }
    variables
}

pub fn prepare(_: &mut Command) {}

pub fn start_in_terminal(command: &Command) -> Attached {
    let mut console = Command::new(peer());
    console.args(["console", &COLUMNS.to_string(), &ROWS.to_string()]);
    console.arg(command.get_program()).args(command.get_args());
    console.current_dir(command.get_current_dir().unwrap()).env_clear();
    for (name, value) in command.get_envs() {
        console.env(name, value.unwrap());
    }
    console.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = console.creation_flags(threading::CREATE_NO_WINDOW).spawn().unwrap();
    let keys = Box::new(child.stdin.take().unwrap());
    let output = Box::new(child.stdout.take().unwrap());
    Attached { child: Box::new(child), keys, output }
}

/// As Ctrl-Break would: a console runs `CtrlRoutine` on a new thread of the process. A test has no console
/// to do that for it.
pub fn interrupt(process: u32) {
    // SAFETY: the routine has the type of a thread's start, and the same address in every process. The
    // process is one that the test started.
    unsafe {
        let routine = GetProcAddress(GetModuleHandleA(s!("kernelbase")), s!("CtrlRoutine")).unwrap();
        let start: threading::LPTHREAD_START_ROUTINE = mem::transmute(routine);
        let handle = threading::OpenProcess(threading::PROCESS_ALL_ACCESS, 0, process);
        let event = ptr::without_provenance(CTRL_BREAK_EVENT as usize);
        let thread = threading::CreateRemoteThread(handle, ptr::null(), 0, start, event, 0, ptr::null_mut());
        assert!(!thread.is_null());
        CloseHandle(thread);
        CloseHandle(handle);
    }
}

pub fn kill(process: u32) {
    // SAFETY: the handle is closed after its one use, and the process is one that the test started.
    unsafe {
        let handle = threading::OpenProcess(threading::PROCESS_TERMINATE, 0, process);
        assert_ne!(threading::TerminateProcess(handle, 1), 0);
        CloseHandle(handle);
    }
}

pub fn has_ended(process: u32) -> bool {
    // SAFETY: the handle is closed after its one use.
    unsafe {
        let handle = threading::OpenProcess(threading::PROCESS_SYNCHRONIZE, 0, process);
        if handle.is_null() {
            return true;
        }
        let has_ended = threading::WaitForSingleObject(handle, 0) == WAIT_OBJECT_0;
        CloseHandle(handle);
        has_ended
    }
}
