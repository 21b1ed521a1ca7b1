package dev.tenon.jdbc;

import dev.tenon.testkit.Engine;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#selected")
class SqlCaseTest extends CaseSuite {
    private static final boolean THOROUGH =
            Boolean.getBoolean("tenon.thorough") || System.getProperty("tenon.cases") != null;

    @TestFactory
    @Execution(ExecutionMode.SAME_THREAD)
    Stream<DynamicTest> cases() throws IOException {
        boolean usualDriver = target.toString().equals(target.engineName());
        List<SqlCase> cases = SqlCases.ofUndo(target).stream()
                .filter(sqlCase -> THOROUGH || usualDriver || isBasic(sqlCase) || !sqlCase.settings.isEmpty())
                .filter(sqlCase -> THOROUGH || !isLeftToTheSiblingServer(sqlCase))
                .toList();
        return SqlCases.asTests(target, cases, sqlCase -> {
            if (THOROUGH || (usualDriver && isBasic(sqlCase))) {
                CaseCheck.inBothModes(sandbox, cluster, sqlCase);
            } else {
                CaseCheck.inOneMode(sandbox, cluster, sqlCase);
            }
        });
    }

    /** MySQL and MariaDB go through the same code, so they split the cases that suit both by name. */
    private boolean isLeftToTheSiblingServer(SqlCase sqlCase) {
        boolean shared = target.speaksMySql()
                && sqlCase.appliesTo(Target.MYSQL)
                && sqlCase.appliesTo(Target.MARIADB)
                && sqlCase.settings.isEmpty()
                && !isBasic(sqlCase);
        return shared && (sqlCase.id.length() / 2 % 2 == 0) == (target.engine == Engine.MYSQL);
    }

    private static boolean isBasic(SqlCase sqlCase) {
        return sqlCase.id.contains("/basics/");
    }
}
