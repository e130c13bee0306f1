//! A terminal for tests on Windows: our stdin is its keyboard, and our stdout its screen.
//!
//! Wine's console does not understand escape codes. So our console gives the program only its keys and its
//! size, and the output goes through a pipe that passes for a terminal, as in Git Bash.

use interprocess::os::windows::named_pipe::{PipeListenerOptions, pipe_mode};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::process::{self, Command, Stdio};
use std::thread;
use windows_sys::Win32::System::Console::{
    self as console, COORD, INPUT_RECORD, KEY_EVENT_RECORD, SMALL_RECT,
};

/// Backspace, Tab, Enter and Escape, whose codes are also those of their keys.
const NAMED_KEYS: &[u8] = b"\x08\t\r\x1b";

/// Ends as the program does. If we are killed, so is the program.
pub fn run(columns: i16, rows: i16, program: &str, arguments: &[&str]) -> ! {
    let mut limits = win32job::ExtendedLimitInfo::new();
    let job = win32job::Job::create_with_limit_info(limits.limit_kill_on_job_close()).unwrap();
    job.assign_current_process().unwrap();
    resize(columns, rows);

    let name = format!(r"\\.\pipe\msys-{:x}-pty0-to-master", process::id());
    let pipe = PipeListenerOptions::new().path(name.as_str()).create_duplex::<pipe_mode::Bytes>().unwrap();
    let screen = thread::spawn(move || show(pipe.accept()?));
    thread::spawn(type_keys);

    let output = open(&name);
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(output.try_clone().unwrap()).stderr(output);
    let status = command.status().unwrap();
    drop(command);
    let _ = screen.join();
    process::exit(status.code().unwrap())
}

fn open(name: &str) -> File {
    File::options().read(true).write(true).open(name).unwrap()
}

fn resize(columns: i16, rows: i16) {
    let screen = open("CONOUT$");
    let size = COORD { X: columns, Y: rows };
    let window = SMALL_RECT { Left: 0, Top: 0, Right: columns - 1, Bottom: rows - 1 };
    // SAFETY: the handle is open, and the pointer is to a live value.
    unsafe {
        // The window must fit in the buffer, which may have been too narrow or too tall.
        console::SetConsoleScreenBufferSize(screen.as_raw_handle(), COORD { Y: 999, ..size });
        assert_ne!(console::SetConsoleWindowInfo(screen.as_raw_handle(), 1, &raw const window), 0);
    }
}

fn show(mut output: impl Read) -> io::Result<()> {
    let mut buffer = [0; 4096];
    while let length @ 1.. = output.read(&mut buffer)? {
        io::stdout().write_all(&buffer[..length])?;
        io::stdout().flush()?;
    }
    Ok(())
}

fn type_keys() {
    let keyboard = open("CONIN$");
    for byte in io::stdin().lock().bytes().map_while(Result::ok) {
        let mut record = INPUT_RECORD { EventType: console::KEY_EVENT as u16, ..INPUT_RECORD::default() };
        record.Event.KeyEvent = key_press(byte);
        let mut written = 0;
        // SAFETY: the handle is open, and both pointers are to live values.
        unsafe {
            console::WriteConsoleInputW(keyboard.as_raw_handle(), &raw const record, 1, &raw mut written)
        };
    }
}

fn key_press(byte: u8) -> KEY_EVENT_RECORD {
    let mut key = KEY_EVENT_RECORD { bKeyDown: 1, wRepeatCount: 1, ..KEY_EVENT_RECORD::default() };
    key.uChar.UnicodeChar = byte.into();
    if NAMED_KEYS.contains(&byte) {
        key.wVirtualKeyCode = byte.into();
    } else if byte < b' ' {
        key.uChar.UnicodeChar = (b'a' + byte - 1).into();
        key.dwControlKeyState = console::LEFT_CTRL_PRESSED;
    }
    key
}
