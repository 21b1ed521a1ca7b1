package dev.tenon.server.internal.admin.view;

/** What an operator may do with a branch that is parked or, to park it, stuck. Each resource declares its own. */
public enum Remedy {
    RETRY,
    KEEP_CURRENT,
    FORCE_RESTORE,
    REDIRECT,
    DISCARD,
    PARK
}
