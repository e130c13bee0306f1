mod memory;

#[global_allocator]
static ALLOCATOR: memory::ExitOnFailure = memory::ExitOnFailure;

fn main() -> std::process::ExitCode {
    mcpsnoop::main()
}
