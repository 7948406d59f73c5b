use framewise::Loan;

fn shorten<'a>(loan: Loan<&'static str>) -> Loan<&'a str> {
    // error: lifetime may not live long enough
    loan
}

fn main() {}
