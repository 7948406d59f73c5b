fn main() {
    let mut value = 0;
    // error: as mutable more than once
    framewise::Loan::new().lend(&mut value, || value += 1);
}
