#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // Refusing bad input is fine. Only a panic is a finding.
    let _ = mcpsnoop::fuzz::connect(input);
});
