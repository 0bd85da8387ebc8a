fn main() {
    let p = std::path::Path::new("x");
    let _ = pgas_cc::pipeline::run(p, p, &Default::default());
}
