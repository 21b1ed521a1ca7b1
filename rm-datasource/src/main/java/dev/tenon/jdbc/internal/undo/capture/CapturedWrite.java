package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.schema.RowChange;
import java.util.List;

/**
 * A write that has run.
 *
 * @param changes every row that it wrote, also those that it left as they were
 */
public record CapturedWrite(StatementResult result, List<RowChange> changes) {}
