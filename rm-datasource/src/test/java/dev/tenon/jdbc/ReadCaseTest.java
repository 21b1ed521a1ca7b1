package dev.tenon.jdbc;

import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** The read cases on one database. */
@ParameterizedClass(name = "{0}")
@MethodSource("dev.tenon.jdbc.Target#one")
class ReadCaseTest extends ReadCaseSuite {}
