"""The example's workflow against the schemas in Oozie's own client jar."""

import subprocess
import zipfile
from pathlib import Path

from hadoop import java_home, maven, prefix
from runner import ROOT

VERSION = "5.2.1"
WORKFLOW = ROOT / "examples/oozie/workflow.xml"
VALIDATOR = """
import javax.xml.transform.stream.StreamSource;

class Validate {
  public static void main(String[] files) throws Exception {
    StreamSource[] schemas = {new StreamSource(files[0]), new StreamSource(files[1])};
    var schema = javax.xml.validation.SchemaFactory.newDefaultInstance().newSchema(schemas);
    for (int i = 2; i < files.length; ++i) {
      try {
        schema.newValidator().validate(new StreamSource(files[i]));
        System.out.println("valid");
      } catch (org.xml.sax.SAXParseException error) {
        System.out.println(error.getMessage());
      }
    }
  }
}
"""


def client_jar() -> Path:
    jar = prefix().parent / f"maven/org/apache/oozie/oozie-client/{VERSION}/oozie-client-{VERSION}.jar"
    if not jar.exists():
        maven("get", "-Dtransitive=false", f"-Dartifact=org.apache.oozie:oozie-client:{VERSION}")
    return jar


def test_the_workflow_is_valid_and_a_misspelt_one_is_not(tmp_path: Path) -> None:
    with zipfile.ZipFile(client_jar()) as jar:
        jar.extractall(tmp_path, [name for name in jar.namelist() if name.endswith(".xsd")])
    (tmp_path / "Validate.java").write_text(VALIDATOR)
    (tmp_path / "action.xml").write_text(WORKFLOW.read_text().replace("spark-opts>", "options>"))
    (tmp_path / "flow.xml").write_text(WORKFLOW.read_text().replace('<error to="fail"/>', ""))

    schemas = ["oozie-workflow-1.0.xsd", "spark-action-1.0.xsd"]
    command = [java_home() / "bin/java", "Validate.java", *schemas, WORKFLOW, "action.xml", "flow.xml"]
    own, action, flow = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert own == "valid"
    assert "options" in action
    assert "error" in flow
