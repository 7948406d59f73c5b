fn main() {
    // error: cannot be sent between threads
    let _job = framewise::spawn_blocking(|| std::rc::Rc::new(0));
}
