package dev.tenon.server.internal.admin.view;

import java.time.Instant;
import java.util.List;

/**
 * The database to which a transaction's decision was handed.
 *
 * @param heldBack in words, the work that waits for this decision
 * @param overruled whether an operator decided in the database's place
 */
public record DelegationView(String resource, Instant at, List<String> heldBack, boolean overruled) {}
