package dev.tenon.system.architecture;

import static dev.tenon.system.architecture.Product.CLASSES;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.JavaClass;
import dev.tenon.testkit.Directories;
import java.io.IOException;
import java.nio.file.Files;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class NamingTest {
    @Test
    void aClassNameMeansOneThing() {
        List<String> names = CLASSES.stream()
                .filter(JavaClass::isTopLevelClass)
                .map(JavaClass::getSimpleName)
                .filter(name -> !name.equals("package-info"))
                .toList();

        assertThat(names).doesNotHaveDuplicates().noneMatch(name -> name.matches(".*(Utils?|Helper|Impl)"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"docs/architecture.md", "docs/coordinator.md"})
    void theClassesAndMethodsThatAPageNamesExist(String page) throws IOException {
        Set<String> known = new HashSet<>(Set.of(
                "LayeringTest", "ServerProgram", "Engine", "Target", "Sandbox", "Snapshot", "XaFixture", "Database"));
        for (JavaClass type : CLASSES) {
            known.add(type.getSimpleName());
            type.getAllMethods().forEach(method -> known.add(type.getSimpleName() + "." + method.getName()));
        }

        List<String> named = Pattern.compile("`([A-Z][a-z]\\w*(\\.\\w+)?)`")
                .matcher(Files.readString(Directories.repository().resolve(page)))
                .results()
                .map(match -> match.group(1))
                .toList();

        assertThat(named).isNotEmpty().filteredOn(name -> !known.contains(name)).isEmpty();
    }

    @Test
    void anExceptionsNameSaysSo() {
        assertThat(CLASSES.stream()
                        .filter(type -> type.getRawSuperclass()
                                .filter(parent -> parent.getName().matches(".*(Exception|Error|Throwable)"))
                                .isPresent())
                        .map(JavaClass::getName))
                .isNotEmpty()
                .allMatch(name -> name.endsWith("Exception"));
    }
}
