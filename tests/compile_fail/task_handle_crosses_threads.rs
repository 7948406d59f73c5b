fn main() {
    let task = framewise::spawn(async {});
    // error: cannot be sent between threads
    std::thread::spawn(move || task.detach());
}
