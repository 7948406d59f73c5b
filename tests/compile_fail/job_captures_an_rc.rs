fn main() {
    let shared = std::rc::Rc::new(0);
    // error: cannot be sent between threads
    framewise::spawn_blocking(move || *shared).detach();
}
