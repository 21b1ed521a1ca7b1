package dev.tenon.jdbc.internal.undo.branch;

import dev.tenon.jdbc.internal.undo.capture.AcceptedSideEffects;
import java.time.Duration;

/** What the user chose for one resource. */
public record UndoSettings(AcceptedSideEffects accepted, int maxRows, long maxBytes, Duration lockWait) {}
