fn main() {
    let (remote, shared) = (framewise::Executor::new().remote(), std::rc::Rc::new(0));
    // error: cannot be sent between threads
    remote.spawn(move || std::future::ready(*shared)).detach();
}
