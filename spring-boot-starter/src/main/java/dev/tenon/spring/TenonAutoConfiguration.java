package dev.tenon.spring;

import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.context.annotation.Import;
import org.springframework.context.annotation.ImportSelector;
import org.springframework.core.type.AnnotationMetadata;

/** Sets up a {@code Tenon} bean, the annotations, and each integration whose library is on the class path. */
@AutoConfiguration
@Import(TenonAutoConfiguration.ListedConfigurations.class)
public class TenonAutoConfiguration {
    /** They use this package, so they are listed in {@code META-INF/spring}, in a file named after the outer class. */
    static final class ListedConfigurations implements ImportSelector {
        @Override
        public String[] selectImports(AnnotationMetadata importer) {
            return ImportCandidates.load(
                            TenonAutoConfiguration.class, getClass().getClassLoader())
                    .getCandidates()
                    .toArray(String[]::new);
        }
    }
}
