package dev.tenon.jdbc;

import java.sql.SQLException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.Parameter;

/**
 * The base of suites of {@link CaseCheck}s. Their targets run side by side, as a check mostly waits for its pools. The
 * cases of one target share a sandbox, so a test factory must ask for {@code SAME_THREAD}.
 */
@Execution(ExecutionMode.CONCURRENT)
abstract class CaseSuite {
    /** Set by {@code scripts/test --full}. */
    static final boolean THOROUGH = Boolean.getBoolean("tenon.thorough");

    @Parameter
    Target target;

    /** Not the shared one, whose locks and transactions other suites count meanwhile. */
    @AutoClose
    Cluster cluster;

    @AutoClose
    Sandbox sandbox;

    @BeforeEach
    void open() throws SQLException {
        cluster = new Cluster();
        sandbox = new Sandbox(target);
    }
}
