package dev.tenon.system.upgrade;

/** The ways in which a {@link Shop} records a piece of work. */
enum Mode {
    UNDO_LOG,
    XA,
    TCC,
    SAGA,
    ROCKETMQ,
    KAFKA
}
