fn main() {
    let executor = framewise::Executor::new();
    let name = String::new();
    // error: may outlive the current function
    executor.spawn(async { name.len() }).detach();
}
