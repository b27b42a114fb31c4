#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    mcp_probe_fuzz::permissions::check(input);
});
