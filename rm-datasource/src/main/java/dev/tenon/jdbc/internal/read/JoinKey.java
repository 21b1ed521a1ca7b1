package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.schema.Column;

/**
 * A joined table whose rows matter only if a column of theirs equals a column of the result.
 *
 * @param parent the table that it is joined to
 * @param resultColumn from 1
 * @param label that column's label if a star stands for it, and otherwise empty
 * @param isNeutral whether its rows have no say in which of the parent's rows the result shows
 * @param nullMayHideRow whether a NULL in the result may mean that a row was looked for and not found
 */
record JoinKey(
        TableUse use,
        Column column,
        TableUse parent,
        int resultColumn,
        String label,
        boolean isNeutral,
        boolean nullMayHideRow) {}
