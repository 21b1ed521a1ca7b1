package dev.tenon.jdbc;

import java.util.Locale;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Isolated;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

@Isolated
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#onePerEngine")
class LocaleTest extends AccountSuite {
    @Test
    void aLocaleWithOtherDigitsChangesNoSql() throws Exception {
        given(
                "CREATE TABLE reading (id INT PRIMARY KEY, amount DOUBLE PRECISION)",
                "INSERT INTO reading VALUES (1, 0.5)");
        Locale usual = Locale.getDefault(Locale.Category.FORMAT);
        Locale.setDefault(Locale.Category.FORMAT, Locale.forLanguageTag("ar-EG"));
        try {
            assertUndone(() -> autoCommit("UPDATE reading SET amount = amount * 3"));
        } finally {
            Locale.setDefault(Locale.Category.FORMAT, usual);
        }
    }
}
