// Published nets, solvers and weights, which are kept outside the project.

#include <fstream>
#include <nlohmann/json.hpp>

#include "formats/caffe/deploy.h"
#include "formats/caffe/file_kind.h"
#include "formats/caffe/solver.h"
#include "formats/caffe/weights.h"
#include "formats/caffe_files.h"

namespace convoy::caffe {
namespace {

namespace fs = std::filesystem;

class CaffeCorpus : public test::CaffeFiles {
 protected:
  void SetUp() override {
    if (!fs::exists(corpus_)) GTEST_SKIP() << corpus_ << " is not there";
  }

  fs::path corpus_ = "../shared/caffe/corpus";
};

TEST_F(CaffeCorpus, ShapesAreCaffesInTheNetAndInItsDeployNet) {
  std::ifstream lines(corpus_ / "shapes.jsonl");
  int compared = 0;
  for (std::string line; std::getline(lines, line);) {
    const nlohmann::json expected = nlohmann::json::parse(line);
    const std::string file = expected["file"];
    SCOPED_TRACE(file);
    const Graph original = test::build(read_net(corpus_ / file, {}, notify_));
    for (const Graph& made : {original, graph(write_deploy(original, file), {})}) {
      for (const auto& [blob, dims] : expected["blobs"].items()) {
        ASSERT_TRUE(made.find(blob)) << blob;
        EXPECT_EQ(made.shape(made.find(blob)).dims(), dims.get<std::vector<int64_t>>()) << blob;
      }
    }
    ++compared;
  }
  EXPECT_GE(compared, 34);
}

TEST_F(CaffeCorpus, EveryFileIsReadOrRefusedWithAPlace) {
  int accepted = 0;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(corpus_)) {
    const fs::path& file = entry.path();
    if (file.extension() != ".prototxt") continue;
    const bool is_solver = file.filename().string().find("solver") != std::string::npos;
    EXPECT_EQ(kind_of(file), is_solver ? FileKind::solver : FileKind::net) << file;
    const auto found = problems([&] {
      if (is_solver) read_solver(file, {}, notify_);
      if (!is_solver) read_net(file, {Phase::train}, notify_);
    });
    EXPECT_THAT(found, testing::Each(testing::ContainsRegex(R"(\.prototxt:[0-9]+: )"))) << file;
    accepted += found.empty() ? 1 : 0;
  }
  EXPECT_GE(accepted, 50);
}

TEST_F(CaffeCorpus, CaffesLenetSolverIsReadFromAnywhere) {
  const Solver solver = read_solver(corpus_ / "BVLC+caffe/examples/mnist/lenet_solver.prototxt", {}, notify_);
  EXPECT_THAT(notices_, testing::IsEmpty());
  const ShapeMap inputs{{"data", {64, 1, 28, 28}}, {"label", {64}}};
  const Graph train = solver.train_net.value().build(inputs);
  EXPECT_EQ(train.parameter_count(), 431'080);
  EXPECT_EQ(solver.test_nets.at(0).build(inputs).outputs().size(), 2);

  const fs::path trained = corpus_ / "ethereon+caffe-tensorflow/examples/mnist/lenet_iter_10000.caffemodel";
  EXPECT_THAT(read_weights(trained, train).loaded, testing::ElementsAre("conv1", "conv2", "ip1", "ip2"));
}

TEST_F(CaffeCorpus, WeightsFromAForkAreRead) {
  const Graph first_layer = graph(R"(input: "x" input_dim: [1, 3, 12, 12]
      layer { name: "conv1" type: "Convolution" bottom: "x" top: "y" convolution_param { num_output: 10 kernel_size: 3 } })");
  const fs::path file = corpus_ / "kpzhang93+MTCNN_face_detection_alignment/code/codes/MTCNNv1/model/det1.caffemodel";
  EXPECT_THAT(read_weights(file, first_layer).skipped, testing::IsSupersetOf({"PReLU1", "conv4-2"}));
}

}  // namespace
}  // namespace convoy::caffe
