package dev.tenon.jdbc.internal.xa;

import dev.tenon.jdbc.internal.Dialects;
import dev.tenon.jdbc.internal.sql.LeadingKeyword;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A statement that is about to run, or one entry of a batch.
 *
 * @param mayControl whether it may control transactions or the session
 */
record XaExecution(
        String sql,
        boolean prepared,
        List<@Nullable Parameter> parameters,
        LeadingKeyword keyword,
        boolean mayControl) {
    static XaExecution of(String sql) {
        LeadingKeyword keyword = LeadingKeyword.of(sql, Dialects.SETTING_WORDS);
        return new XaExecution(sql, false, List.of(), keyword, keyword.mayControl(sql));
    }

    /** This SQL as a prepared statement, with a copy of these values. */
    XaExecution with(List<@Nullable Parameter> values) {
        return new XaExecution(sql, true, new ArrayList<>(values), keyword, mayControl);
    }
}
