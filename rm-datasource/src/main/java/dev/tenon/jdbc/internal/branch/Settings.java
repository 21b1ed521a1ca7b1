package dev.tenon.jdbc.internal.branch;

import dev.tenon.jdbc.internal.capture.Policy;
import java.time.Duration;

/** What the user chose for one resource. */
public record Settings(Policy policy, int maxRows, long maxBytes, Duration lockWait) {}
