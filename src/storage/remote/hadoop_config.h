#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace pugi {
class xml_node;  // NOLINT(readability-identifier-naming)
}

namespace convoy::remote {

/// core-site.xml and hdfs-site.xml, read as Hadoop reads them: with XInclude, final properties and ${variables}.
/// Errors are InputErrors.
class HadoopConfig {
 public:
  /// From $HADOOP_CONF_DIR, or else $HADOOP_HOME/etc/hadoop or /etc/hadoop/conf. It is empty if there is none.
  static HadoopConfig of_host();

  explicit HadoopConfig(std::filesystem::path folder);

  const std::filesystem::path& folder() const { return folder_; }
  /// Trimmed and expanded. Empty if it is not set.
  std::string get(const std::string& name) const;
  /// Of a list that commas separate.
  std::vector<std::string> items(const std::string& name) const;
  std::vector<std::string> names_starting(const std::string& prefix) const;

 private:
  void take(const pugi::xml_node& parent, const std::filesystem::path& file, int depth);
  void include(const pugi::xml_node& node, const std::filesystem::path& file, int depth);
  void read(const std::filesystem::path& file, int depth);
  std::string lookup(const std::string& reference) const;

  std::filesystem::path folder_;
  std::map<std::string, std::string> values_;
  std::set<std::string> finals_;
  int files_ = 0;
};

}  // namespace convoy::remote
