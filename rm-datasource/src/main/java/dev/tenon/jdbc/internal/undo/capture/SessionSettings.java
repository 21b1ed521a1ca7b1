package dev.tenon.jdbc.internal.undo.capture;

import dev.tenon.jdbc.internal.sql.Syntax;

/**
 * The settings of a session that decide what a statement means.
 *
 * @param schema where an unqualified CREATE TABLE would go
 * @param namespace equal for sessions in which each name means the same table
 * @param obstacle why this session's writes cannot be imaged; empty if they can
 * @param account the name under which it has logged in
 * @param cutsValues whether a value that does not fit its column is cut to fit, in place of an error
 */
public record SessionSettings(
        String schema,
        String namespace,
        Syntax syntax,
        String obstacle,
        String account,
        boolean readsUncommitted,
        boolean cutsValues) {}
