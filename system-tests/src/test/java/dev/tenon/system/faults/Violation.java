package dev.tenon.system.faults;

record Violation(Invariant rule, String detail) {
    @Override
    public String toString() {
        return rule + ": " + detail;
    }
}
